"""Rewrites the `asm` statements of preprocessed OpenCL C as calls to their instructions' twins."""

import re
from collections.abc import Iterator

from instructions import Operand, RejectedError, translate

STRING = r'"(?:[^"\\]|\\.)*"'
# What the preprocessor leaves between the tokens of a statement that spans lines.
LINE_MARKER = r"\n# \d+ [^\n]*"
REGISTER_TYPES = {"h": "ushort", "r": "uint", "l": "ulong", "f": "float", "n": "int"}


def outermost(text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """The punctuation that is outside strings and brackets, up to an unmatched closing bracket."""
    depth = 0
    for token in re.compile(rf"{STRING}|[][(){{}},:]").finditer(text, start):
        mark = token.group()
        if depth == 0:
            yield token.start(), mark
        depth += (mark in "([{") - (mark in ")]}")
        if depth < 0:
            return


def closing_bracket(text: str, start: int) -> int:
    return max(position for position, _ in outermost(text, start))


def split(text: str, separator: str) -> list[str]:
    cuts = [position for position, mark in outermost(text) if mark == separator]
    starts = [0, *(cut + 1 for cut in cuts)]
    return [text[start:end].strip() for start, end in zip(starts, [*cuts, None], strict=True)]


def joined(literals: str) -> str:
    return "".join(literal[1:-1] for literal in re.findall(STRING, literals))


def statements(source: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each statement's start, its end, and its sections between the colons."""
    for opening in re.finditer(r"\b(__asm__|__asm|asm)\s*(volatile|__volatile__)?\s*\(", source):
        end = closing_bracket(source, opening.end())
        inside = re.sub(LINE_MARKER, "", source[opening.end() : end])
        yield opening.start(), end + 1, split(inside.replace("\n", " "), ":")


def replaced(source: str, replacements: list[tuple[int, int, str]]) -> str:
    """Keeps every line's number, for the compiler's messages."""
    pieces, done = [], 0
    for start, end, text in replacements:
        line_breaks = re.findall(rf"{LINE_MARKER}|\n", source[start:end])
        pieces += [source[done:start], text, *line_breaks]
        done = end
    return "".join([*pieces, source[done:]])


def join_templates(source: str) -> str:
    """Makes each template one string, so that its instructions can be found as in real PTX."""
    replacements = []
    for start, end, (template, *others) in statements(source):
        sections = [f'"{joined(template)}"', *others]
        replacements.append((start, end, f"__asm__({' : '.join(sections)})"))
    return replaced(source, replacements)


def bind(outputs: str, inputs: str) -> tuple[list[str], str]:
    """What %0, %1 and so on stand for, and the code that first copies the inputs."""
    registers, copies = [], ""
    for binding in filter(None, split(outputs, ",") + split(inputs, ",")):
        literals, bracket, rest = binding.partition("(")
        constraint, expression = joined(literals), bracket + rest
        if constraint.lstrip("=+&") not in REGISTER_TYPES:
            raise RejectedError(f'"{constraint}" is not a constraint')
        if constraint[0] in "=+":
            registers.append(expression)
            continue
        name, kind = f"twin_{len(registers)}", REGISTER_TYPES[constraint]
        copies += f"{kind} {name} = ({kind}){expression};"
        registers.append(name)
    return registers, copies


def operand(text: str, registers: list[str]) -> Operand:
    def expression(part: str) -> str:
        part = part.replace("%%clock", "0u")  # time stands still
        return re.sub(r"%(\d+)", lambda number: registers[int(number[1])], part)

    if text.startswith("{"):
        return [expression(part) for part in split(text[1:-1], ",")]
    return f"({expression(text[1:-1])})" if text.startswith("[") else expression(text)


def translate_template(template: str, registers: list[str], target: str) -> str:
    """Braces stay braces, and a register that the template declares becomes a variable."""
    text = re.sub(r"//.*", "", template.replace("\\n", "\n").replace("\\t", " "))
    code = ""
    for line in text.split(";"):
        parts = re.fullmatch(r"([\s{}]*)(?:@(!?\w+)\s+)?(\S*)\s*(.*)", line, re.DOTALL)
        assert parts, "the pattern matches any text"
        braces, guard, opcode, rest = parts.groups()
        code += "".join(braces.split())
        if opcode == ".reg":
            kind, names = rest.split(maxsplit=1)
            code += f"{'ulong' if kind.endswith('64') else 'uint'} {names};"
        elif opcode:
            operands = [operand(part, registers) for part in split(rest, ",") if part]
            code += f"if ({guard or 1}) {{{translate(opcode, operands, target)}}}"
    return code


def call_twins(source: str, target: str) -> str:
    replacements = []
    for start, end, sections in statements(source):
        template, outputs, inputs, *_ = [*sections, "", ""]
        registers, copies = bind(outputs, inputs)
        code = translate_template(joined(template), registers, target)
        replacements.append((start, end, f"do {{{copies} {code}}} while (0)"))
    return replaced(source, replacements)
