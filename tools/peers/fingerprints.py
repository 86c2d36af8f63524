#!/usr/bin/env python3
"""Makes a compound library to measure on: Morgan fingerprints, of radius 2 and 2048 bits, of the
NCI molecules that come with RDKit and of analogues enumerated from them. Needs RDKit and NumPy.

The output is a .npy array of packed rows, with the bits in the order of an FPS file. Each molecule
is followed by its analogues, as in a library that was registered series by series.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rdkit import Chem, DataStructs, RDConfig, RDLogger
from rdkit.Chem import rdFingerprintGenerator

BITS = 2048
MOST_SUBSTITUENTS = 3

# Each is attached by its first atom, in place of a hydrogen on a carbon.
SUBSTITUENTS = [
    Chem.MolFromSmiles(smiles)
    for smiles in (
        *("F", "Cl", "Br", "C", "CC", "O", "OC", "N", "N(C)C", "C#N", "C(F)(F)F", "C(=O)O"),
        *("C(=O)N", "NC(C)=O", "C1CC1", "c1ccccc1", "c1ccncc1", "N1CCOCC1", "SC", "CO"),
    )
]


def nci_molecules() -> list[Chem.Mol]:
    lines = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text().splitlines()
    molecules = (Chem.MolFromSmiles(line.split()[0]) for line in lines)
    return [molecule for molecule in molecules if molecule]


def analogues(parent: Chem.Mol, generator: random.Random) -> Iterator[Chem.Mol]:
    """The molecule itself, and then analogues without end. They may repeat."""
    carbons = [atom for atom in parent.GetAtoms() if atom.GetSymbol() == "C"]
    sites = [atom.GetIdx() for atom in carbons if atom.GetNumImplicitHs()]
    yield parent
    while True:
        analogue = Chem.RWMol(parent)
        count = min(generator.randint(1, MOST_SUBSTITUENTS), len(sites))
        for site in generator.sample(sites, count):
            first_atom = analogue.GetNumAtoms()
            analogue.InsertMol(generator.choice(SUBSTITUENTS))
            analogue.AddBond(site, first_atom, Chem.BondType.SINGLE)
        analogue.UpdatePropertyCache()
        Chem.FastFindRings(analogue)
        yield analogue


def library(count: int) -> bytearray:
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=BITS)
    generator = random.Random(1)
    parents = nci_molecules()
    rows = bytearray()
    for place, parent in enumerate(parents):
        series = analogues(parent, generator)
        for _ in range(count * place // len(parents), count * (place + 1) // len(parents)):
            rows += DataStructs.BitVectToBinaryText(morgan.GetFingerprint(next(series)))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("output")
    args = parser.parse_args()
    RDLogger.DisableLog("rdApp.*")
    np.save(args.output, np.frombuffer(library(args.rows), np.uint8).reshape(-1, BITS // 8))


if __name__ == "__main__":
    main()
