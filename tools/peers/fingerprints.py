#!/usr/bin/env python3
"""Makes a compound library to measure on: fingerprints of 2048 bits, of the NCI molecules that come
with RDKit and of analogues enumerated from them. Needs RDKit and NumPy.

The output is a .npy array of packed rows, with the bits in the order of an FPS file. Each molecule
is followed by its analogues, as in a library that was registered series by series.
"""

import argparse
import os
import random
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, DataStructs, RDConfig, RDLogger
from rdkit.Chem import rdFingerprintGenerator

BITS = 2048
MOST_SUBSTITUENTS = 3

Rows = NDArray[np.uint8]

FINGERPRINTS = {
    "morgan": rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=BITS).GetFingerprint,
    "pattern": Chem.PatternFingerprint,
}

# Each is attached by its first atom, in place of a hydrogen on a carbon.
SUBSTITUENTS = [
    Chem.MolFromSmiles(smiles)
    for smiles in (
        *("F", "Cl", "Br", "C", "CC", "O", "OC", "N", "N(C)C", "C#N", "C(F)(F)F", "C(=O)O"),
        *("C(=O)N", "NC(C)=O", "C1CC1", "c1ccccc1", "c1ccncc1", "N1CCOCC1", "SC", "CO"),
    )
]


def nci_molecules() -> list[Chem.Mol]:
    RDLogger.DisableLog("rdApp.*")  # a few of them are not valid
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


def packed(molecules: Iterable[Chem.Mol], kind: str) -> Rows:
    rows = bytearray()
    for molecule in molecules:
        rows += DataStructs.BitVectToBinaryText(FINGERPRINTS[kind](molecule))
    return np.frombuffer(rows, np.uint8).reshape(-1, BITS // 8)


def library(count: int) -> Iterator[Chem.Mol]:
    generator = random.Random(1)
    parents = nci_molecules()
    for place, parent in enumerate(parents):
        share = count * (place + 1) // len(parents) - count * place // len(parents)
        yield from islice(analogues(parent, generator), share)


def library_file(count: int, kind: str = "morgan") -> Path:
    """A library takes minutes to make, so it is kept with the tools' other large files."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "bitmill")
    path = cache / f"{kind}-{count}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, packed(library(count), kind))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("output")
    parser.add_argument("--kind", choices=FINGERPRINTS, default="morgan")
    args = parser.parse_args()
    np.save(args.output, packed(library(args.rows), args.kind))


if __name__ == "__main__":
    main()
