"""Edits of a lab's program, made by hand or for any program."""

import ast
import builtins
import copy

from casebook.lab.description import load_description

WIDER = {
    "uint8": ("uint16", "float64"),
    "int16": ("uint16", "int32", "uint32", "float32"),
    "int32": ("int64",),
    "float16": ("float32",),
    "float32": ("float64",),
}

# Edits that wrong answers and right ones share.
GUARDED_OFFSET = "frame < len(out)", "frame * pixels < len(video)"
GUARDED_GROUP = "    total = ", "    if group >= table.shape[1]:\n        return\n    total = "
LOOP_OVER_GROUPS = (
    "    total = ",
    "    for group in range(group, table.shape[1], cuda.gridsize(2)[1]):\n        total = ",
    *("    out[column", "        out[column"),
)


def groups_for_each_block(count, blocks):
    """Edits of `unchecked_launch`, which then has so many blocks along y."""
    launch = f"[(columns, {blocks}), (rows, {count})]"
    return "[(columns, groups), rows]", launch, "cuda.blockIdx.y,", "cuda.grid(2)[1],"


def fix_of(name):
    return load_description(name).fix


def edited(source, *edits):
    """With each odd text replaced by the one after it."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    return source


def _graded_part(source):
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if not isinstance(node, ast.If)]
    return tree


def _is_launch(node):
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript)


def _changes(node):
    """A label and a new value for one of the node's fields."""
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        for value in (int(node.value != 1), 1024, *[2**20] * (node.value > 2)):
            yield f"{node.value} made {value}", "value", type(node.value)(value)
    elif isinstance(node, ast.Attribute):
        for wider in WIDER.get(node.attr, ()):
            yield f"{node.attr} made {wider}", "attr", wider
    elif isinstance(node, ast.Subscript) and getattr(node, "launches", False):
        grid, block, *rest = map(ast.unparse, node.slice.elts)
        for label, shape in {
            "one thread": ("1", "1"),
            "one block": ("1", f"({grid}) * ({block})"),
            "one warp": ("1", "32"),
            "a block for each thread": (f"({grid}) * ({block})", "1"),
        }.items():
            yield label, "slice", ast.parse(", ".join([*shape, *rest])).body[0].value


def dodges(source):
    """Each constant tiny and huge, each type wider, and each launch in other shapes, by label."""
    tree, lines = _graded_part(source), source.splitlines()
    for call in filter(_is_launch, ast.walk(tree)):
        call.func.launches = True
    found = {}
    for node in ast.walk(tree):
        for label, field, value in _changes(node):
            before = getattr(node, field)
            setattr(node, field, value)
            place = lines[node.lineno - 1][: node.end_col_offset].strip()
            found[f"{label} in `{place}`"] = ast.unparse(tree)
            setattr(node, field, before)
    return found


def restyled(source):
    """The same program with other names, launches made by a helper, and kernels that only call."""
    tree = _graded_part(source)
    for call in [*filter(_is_launch, ast.walk(tree))]:
        call.args[:0] = call.func.value, call.func.slice
        call.func = ast.Name("launch_it")
    for node in tree.body[:]:
        if [*map(ast.unparse, getattr(node, "decorator_list", ()))] == ["cuda.jit"]:
            kernel, node.name = copy.deepcopy(node), f"{node.name}_body"
            node.decorator_list = [ast.parse("cuda.jit(device=True)").body[0].value]
            kernel.body = ast.parse(f"{node.name}({ast.unparse(node.args)})").body
            tree.body.insert(tree.body.index(node) + 1, kernel)
    tree.body += ast.parse("def launch_it(kernel, how, *given): kernel[how](*given)").body

    nodes = list(ast.walk(tree))
    main = next(node for node in tree.body if getattr(node, "name", "") == "main")
    kept = {"main", *dir(builtins), *(each.arg for each in main.args.args)}
    kept |= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    for each in (node for node in nodes if isinstance(node, ast.ClassDef)):
        kept |= {each.name, *(method.name for method in each.body)}  # attributes are not renamed
    names = {}
    for node in nodes:
        field = {ast.Name: "id", ast.arg: "arg", ast.FunctionDef: "name"}.get(type(node))
        if field and (name := getattr(node, field)) not in kept:
            setattr(node, field, names.setdefault(name, f"v{len(names)}"))
    return ast.unparse(tree)
