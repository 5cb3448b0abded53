"""Read definitions from the exported modules: which are public, their arguments, and the comment on each."""

import ast
import inspect
import io
import re
import tokenize
from dataclasses import dataclass, field, is_dataclass
from functools import cache
from importlib import import_module

from rlm_lit import PUBLIC_MODULES

Function = ast.FunctionDef | ast.AsyncFunctionDef
_FOR_A_LINTER = re.compile(r"#\s*(noqa|type:|fmt:|pragma:)[^#]*")


@dataclass(frozen=True)
class Argument:
    "An argument, a field or a property, in the source's own words. The separators `*` and `/` are names too."

    name: str
    annotation: str = ""
    default: str = ""
    meaning: str = ""

    @property
    def is_separator(self) -> bool:
        return self.name in ("*", "/")

    def __str__(self) -> str:
        annotation = f": {self.annotation}" if self.annotation else ""
        return self.name + annotation + (f" = {self.default}" if self.default else "")


@dataclass(frozen=True)
class Definition:
    "A function, a method or a class. For a constant or a type alias, `keyword` is empty and `value` is set."

    name: str
    keyword: str = ""
    docstring: str = ""
    arguments: list[Argument] = field(default_factory=list)
    returns: str = ""
    bases: str = ""
    value: str = ""
    attributes: list[Argument] = field(default_factory=list)
    methods: list["Definition"] = field(default_factory=list)


def definitions(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    "The statement that defines each name of a module, a cell or a class."
    found: dict[str, ast.stmt] = {}
    for node in body:
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                if not any(ast.unparse(decorator).endswith(".setter") for decorator in node.decorator_list):
                    found[name] = node
            case ast.AnnAssign(target=ast.Name(id=name)):
                found[name] = node
            case ast.Assign(targets=targets):
                names = [part for target in targets for part in getattr(target, "elts", [target])]
                found |= {part.id: node for part in names if isinstance(part, ast.Name)}
    return found


class Source:
    "The text of one module."

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, text.split("\n")
        self.definitions = definitions(ast.parse(text).body)
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        self.comments = {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}

    def written(self, node: ast.expr | ast.stmt | None) -> str:
        "A node's own text, or the same on one line if it spans several."
        if node is None:
            return ""
        if node.lineno != node.end_lineno:
            return ast.unparse(node)
        return self.lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()

    def meaning(self, node: ast.arg | ast.stmt, end: ast.expr | None = None) -> str:
        "The comments on a node's lines, up to those of `end`. If it starts its line, also those directly above it."
        first, last = node.lineno, (end or node).end_lineno or node.lineno
        if not self.lines[first - 1][: node.col_offset].strip(" *"):
            while first - 1 in self.comments and self.lines[first - 2].lstrip().startswith("#"):
                first -= 1
        comments = [self.comments.get(line, "") for line in range(first, last + 1)]
        text = " ".join(_FOR_A_LINTER.sub("", comment).lstrip("#") for comment in comments)
        return " ".join(text.split())

    def arguments(self, function: Function, is_method: bool = False) -> list[Argument]:
        given = function.args
        positional = [*given.posonlyargs, *given.args]
        defaults = dict(zip(reversed(positional), reversed(given.defaults), strict=False)) | {
            node: default for node, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default
        }
        every = [*positional, *filter(None, [given.vararg]), *given.kwonlyargs, *filter(None, [given.kwarg])]
        last_on_line = {node.lineno: node for node in every}

        def read(node: ast.arg, stars: str = "") -> Argument:
            default = defaults.get(node)
            # A comment on a line of several arguments explains only the last.
            meaning = self.meaning(node, default) if last_on_line[node.lineno] is node else ""
            return Argument(stars + node.arg, self.written(node.annotation), self.written(default), meaning)

        arguments = [*map(read, given.posonlyargs), Argument("/")] if given.posonlyargs else []
        arguments += map(read, given.args)
        if given.vararg or given.kwonlyargs:
            arguments.append(read(given.vararg, "*") if given.vararg else Argument("*"))
        arguments += [*map(read, given.kwonlyargs), *([read(given.kwarg, "**")] if given.kwarg else [])]
        return arguments[1:] if is_method and "staticmethod" not in _decorators(function) else arguments

    def function(self, node: Function, owner: str = "") -> Definition:
        keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
        name, arguments = f"{owner}.{node.name}".lstrip("."), self.arguments(node, bool(owner))
        return Definition(name, keyword, ast.get_docstring(node) or "", arguments, self.written(node.returns))

    def field(self, name: str, node: ast.AnnAssign) -> Argument:
        default = self.written(node.value)
        if isinstance(node.value, ast.Call) and self.written(node.value.func) == "field":
            options = {option.arg: option.value for option in node.value.keywords}
            match options.get("default_factory"):
                case None:
                    default = self.written(options.get("default"))
                case ast.Lambda(body=body):
                    default = self.written(body)
                case factory:
                    default = f"{self.written(factory)}()"
        return Argument(name, self.written(node.annotation), default, self.meaning(node))


@cache
def source_of(module: str) -> Source:
    return Source(inspect.getsource(import_module(module)))


def _decorators(function: Function) -> set[str]:
    return {ast.unparse(decorator).split(".")[-1] for decorator in function.decorator_list}


def _members(cls: type) -> dict[str, tuple[Source, ast.stmt]]:
    "What a class defines, with what it inherits from classes of the same package."
    members: dict[str, tuple[Source, ast.stmt]] = {}
    for base in reversed(cls.__mro__):
        if base.__module__.split(".")[0] == cls.__module__.split(".")[0]:
            source = source_of(base.__module__)
            if isinstance(node := source.definitions.get(base.__name__), ast.ClassDef):
                members |= {name: (source, member) for name, member in definitions(node.body).items()}
    return members


def _class(cls: type, node: ast.ClassDef) -> Definition:
    members, arguments = _members(cls), list[Argument]()
    fields = {
        name: source.field(name, member)
        for name, (source, member) in members.items()
        if isinstance(member, ast.AnnAssign)
    }
    source, constructor = members.get("__init__") or (None, None)
    if not (constructor or is_dataclass(cls)):
        source, constructor = members.get("__new__") or (None, None)
    if source and isinstance(constructor, Function):
        arguments = source.arguments(constructor, is_method=True)
    elif is_dataclass(cls) or hasattr(cls, "_fields"):  # or a NamedTuple
        generated = getattr(cls, "__init__" if is_dataclass(cls) else "__new__")
        _, *parameters = inspect.signature(generated).parameters.values()
        arguments = [fields[each.name] for each in parameters]
        by_position = sum(each.kind != each.KEYWORD_ONLY for each in parameters)
        if by_position < len(arguments):
            arguments.insert(by_position, Argument("*"))

    taken = {argument.name for argument in arguments}
    attributes, methods = [each for name, each in fields.items() if name not in taken and name[0] != "_"], []
    for name, (source, member) in members.items():
        if isinstance(member, Function) and name[0] != "_":
            method = source.function(member, node.name)
            if _decorators(member) & {"property", "cached_property"}:
                attributes.append(Argument(name, method.returns, meaning=method.docstring))
            else:
                methods.append(method)
    bases, docstring = ", ".join(map(ast.unparse, node.bases)), ast.get_docstring(node) or ""
    return Definition(node.name, "class", docstring, arguments, bases=bases, attributes=attributes, methods=methods)


def read(module: str, name: str) -> Definition:
    "The definition of `name` in `module`."
    source = source_of(module)
    node = source.definitions[name]
    if isinstance(node, Function):
        return source.function(node)
    if isinstance(node, ast.ClassDef):
        return _class(getattr(import_module(module), name), node)
    return Definition(name, value=ast.get_source_segment(source.text, node) or "")


def home(module: str, name: str) -> str:
    "The module that defines a name which `module` offers."
    if name in source_of(module).definitions:
        return module
    package = import_module(module).__package__
    for node in ast.walk(ast.parse(source_of(module).text)):
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            return home(import_module("." * node.level + (node.module or ""), package).__name__, name)
    raise LookupError(f"{module} neither defines {name} nor imports it under that name.")


@cache
def public_names() -> dict[tuple[str, str], str]:
    "For the defining module and the name of all that is public, the first public module that offers it."
    offered: dict[tuple[str, str], str] = {}
    for module in PUBLIC_MODULES:
        for name in getattr(import_module(module), "__all__", ()):
            offered.setdefault((home(module, name), name), module)
    return offered


def unexplained(definition: Definition) -> list[str]:
    "Each function, class or method of a definition that has arguments with no comment, as `name(arguments)`."
    names = [each.name for each in definition.arguments if not (each.meaning or each.is_separator)]
    own = [f"{definition.name}({', '.join(names)})"] if names else []
    return own + [missing for method in definition.methods for missing in unexplained(method)]
