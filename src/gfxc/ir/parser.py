"""Reads a module from LLVM IR text, from the syntax of typed pointers to that of LLVM 23."""

from __future__ import annotations

from typing import Final, final

from gfxc.errors import Error
from gfxc.ir import build, types
from gfxc.ir import opcodes as ir
from gfxc.ir.parse_body import BodyParser
from gfxc.ir.parse_calls import CallParser
from gfxc.ir.parse_values import Names
from gfxc.ir.scanner import (
    AT,
    BANG,
    CARET,
    CLOSE,
    COLON,
    COMMA,
    DOLLAR,
    EQUALS,
    OPEN,
    PERCENT,
    QUOTE,
    Scanner,
    clean_text,
)
from gfxc.ir.values import Argument, Function, Global, GlobalVariable, Module
from gfxc.target.resolve import read_triple

_LINKAGES: Final = (
    "private", "internal", "available_externally", "linkonce", "weak", "common", "appending", "extern_weak",
    "linkonce_odr", "weak_odr", "external",
)  # fmt: skip
_IGNORED_WORDS: Final = (
    "dso_preemptable", "dllimport", "dllexport", "unnamed_addr", "local_unnamed_addr", "no_sanitize_address",
    "no_sanitize_hwaddress", "sanitize_memtag", "sanitize_address_dyninit",
)  # fmt: skip


def parse_module(text: str, file: str, triple: str = "") -> Module:
    """`triple`, if given, replaces the module's. The result is well formed only once `verify_module` accepts it."""
    module = Module(file, clean_text(text))
    scanner = Scanner(module)
    try:
        _ModuleParser(scanner, triple).module()
    except Error as error:
        if error.line:
            raise
        raise module.error(scanner.statement, error.message) from None
    module.triple = triple or module.triple
    return module


class _Prefix:
    """The words that may precede any global."""

    def __init__(self) -> None:
        self.linkage = ""
        self.visibility = "default"
        self.dso_local = False


@final
class _ModuleParser:
    def __init__(self, scanner: Scanner, triple: str) -> None:
        self.scanner = scanner
        self.triple = triple
        self.calls = CallParser(scanner)
        self.bodies = BodyParser(self.calls)
        self.values = self.calls.values
        self.types = self.values.types
        self.attributes = self.calls.attributes
        self.metadata = self.calls.metadata
        self.unnamed_count = 0

    def module(self) -> None:
        scanner = self.scanner
        scanner.move(0)
        while scanner.at < len(scanner.text):
            scanner.statement = scanner.at
            self._entity()
        self.values.globals.check_complete()
        self.metadata.finish()
        self.attributes.finish()
        build.resolve_forward(self.values.forward_users)
        for variable in scanner.module.variables:
            if variable.initializer is not None:
                variable.initializer = build.defined(variable.initializer)

    def _entity(self) -> None:
        scanner = self.scanner
        if scanner.char == BANG:
            self.metadata.define()
        elif scanner.char == AT:
            self._variable()
        elif scanner.accept_word(b"define"):
            self._function(True)
        elif scanner.accept_word(b"declare"):
            self._function(False)
        elif scanner.accept_word(b"attributes"):
            self.attributes.define_group()
        elif scanner.char == PERCENT:
            name = self._defined_name()
            scanner.expect_word(b"type")
            self.types.define(name)
        elif scanner.char == DOLLAR:
            self._defined_name()
            scanner.expect_word(b"comdat")
            scanner.name()
        elif scanner.char == CARET:  # a summary for link-time optimisation
            self._defined_name()
            scanner.name()
            scanner.expect(COLON)
            if scanner.char == OPEN:
                scanner.skip_brackets()
            else:
                scanner.number()
        else:
            self._directive()

    def _directive(self) -> None:
        scanner = self.scanner
        module = scanner.module
        if scanner.accept_word(b"target"):
            if scanner.accept_word(b"triple"):
                module.triple = self._assigned_string()
                if module.triple and not self.triple:  # now, or another architecture's types would take the blame
                    read_triple(module.triple)
            else:
                scanner.expect_word(b"datalayout")
                module.data_layout = self._assigned_string()
        elif scanner.accept_word(b"source_filename"):
            self._assigned_string()
        elif scanner.accept_word(b"module"):
            scanner.expect_word(b"asm")
            if scanner.char == OPEN:
                scanner.skip_brackets()
            module.assembly += scanner.string() + "\n"
            while scanner.char == QUOTE:
                module.assembly += scanner.string() + "\n"
        elif scanner.peek_word().startswith("uselistorder"):
            self.bodies.skip_use_list_order()
        else:
            raise scanner.expected("a definition or declaration of LLVM IR")

    def _assigned_string(self) -> str:
        self.scanner.expect(EQUALS)
        return self.scanner.string()

    def _defined_name(self) -> str:
        self.scanner.sigil()
        name = self.scanner.name()
        self.scanner.expect(EQUALS)
        return name

    def _prefix(self) -> _Prefix:
        scanner = self.scanner
        prefix = _Prefix()
        while not self.types.starts_here():
            word = scanner.peek_word()
            if word in _LINKAGES:
                prefix.linkage = word
            elif word == "hidden" or word == "protected" or word == "default":
                prefix.visibility = word
            elif word == "dso_local":
                prefix.dso_local = True
            elif word == "thread_local":
                raise scanner.error("thread-local variables are not supported on this target")
            elif word not in _IGNORED_WORDS:
                break
            scanner.skip(word)
        return prefix

    def _global_name(self) -> tuple[str, int]:
        """The name, and for an unnamed global its number, else -1."""
        if self.scanner.char != AT:
            raise self.scanner.expected("a name that starts with '@'")
        if not self.scanner.sigil():
            return self.scanner.name(), -1
        self.unnamed_count += 1
        return build.unnamed_global(self.unnamed_count), self.scanner.number()

    def _define(self, value: Global, number: int, prefix: _Prefix) -> None:
        value.position = self.scanner.statement
        build.set_linkage(value, prefix.linkage or "external", prefix.visibility, prefix.dso_local)
        if number >= 0:
            self.values.globals.define_number(number, value)
        self.values.globals.define(value.name, value)

    def _option(self, value: Global) -> bool:
        """Read one of the things that may follow a global, if one is next."""
        scanner = self.scanner
        if scanner.accept_word(b"align"):
            value.align = build.checked_align(scanner.number())
        elif scanner.accept_word(b"section"):
            value.section = scanner.string()
        elif scanner.accept_word(b"comdat") or scanner.accept_word(b"prefalign"):
            if scanner.char == OPEN:
                scanner.skip_brackets()
        elif scanner.accept_word(b"partition") or scanner.accept_word(b"code_model") or scanner.accept_word(b"gc"):
            scanner.string()
        elif scanner.accept_word(b"prefix") or scanner.accept_word(b"prologue"):
            raise scanner.error("prefix and prologue data are not supported")
        elif scanner.accept_word(b"personality"):
            self.values.constant(self.types.type())
        else:
            return False
        return True

    def _variable(self) -> None:
        scanner = self.scanner
        name, number = self._global_name()
        scanner.expect(EQUALS)
        prefix = self._prefix()
        space = self.types.address_space()
        externally_initialized = scanner.accept_word(b"externally_initialized")
        kind = scanner.peek_word()
        if kind not in ("global", "constant", "alias"):
            raise scanner.expected("'global', 'constant' or 'alias'")
        scanner.skip(kind)
        variable = GlobalVariable(name, self.types.type(), space)
        variable.is_constant = kind == "constant"
        variable.externally_initialized = externally_initialized
        variable.align = variable.value_type.align
        if kind == "alias":
            scanner.expect(COMMA)
            variable.op = ir.ALIAS
            variable.initializer = aliasee = self.values.aliasee()
            variable.type = aliasee.type
        elif prefix.linkage != "external" and prefix.linkage != "extern_weak":
            variable.initializer = self.values.constant(variable.value_type)
        while scanner.accept(COMMA):
            if scanner.char == BANG:
                self.metadata.attach(variable)
            elif not self._option(variable):
                if scanner.peek_word() not in _IGNORED_WORDS:
                    raise scanner.expected("a property of a global variable")
                scanner.word()
        self.attributes.of_function()
        self._define(variable, number, prefix)
        scanner.module.variables.append(variable)

    def _function(self, has_body: bool) -> None:
        scanner = self.scanner
        early = Function("", types.VOID_TYPE) if scanner.char == BANG else None  # a declaration's attachments
        while early is not None and scanner.char == BANG:
            self.metadata.attach(early)
        prefix = self._prefix()
        convention = self.attributes.convention()
        result_attributes = self.attributes.of_value()
        result = self.types.type()
        name, number = self._global_name()
        if name.startswith("llvm."):  # each call declares its intrinsic
            if has_body:
                raise Error("an intrinsic cannot have a body")
            scanner.skip_brackets()
            self._function_suffix(Function(name, result))
            return
        function = Function(name, result)
        function.convention = convention
        function.result_attributes = result_attributes
        function.metadata = None if early is None else early.metadata
        self._parameters(function, result)
        self._function_suffix(function)
        self._define(function, number, prefix)
        scanner.module.functions.append(function)
        if has_body:
            while scanner.char == BANG:
                self.metadata.attach(function)
            self.bodies.body(function)
            function.number()
        self.values.locals = Names(scanner, "%")

    def _parameters(self, function: Function, result: types.Type) -> None:
        scanner = self.scanner
        names = self.values.locals
        arguments = function.arguments
        vararg = False
        scanner.expect(OPEN)
        while scanner.more(CLOSE, not arguments):
            if scanner.accept_word(b"..."):
                vararg = True
                scanner.expect(CLOSE)
                break
            start = scanner.at
            argument = Argument(self.types.type(), len(arguments))
            argument.position = start
            argument.attributes = self.attributes.of_value()
            if scanner.char != PERCENT:
                names.define_number(-1, argument)
            elif scanner.sigil():
                names.define_number(scanner.number(), argument)
            else:
                argument.name = scanner.name()
                names.define(argument.name, argument)
            arguments.append(argument)
        function.value_type = build.checked_function(result, [argument.type for argument in arguments], vararg)

    def _function_suffix(self, function: Function) -> None:
        scanner = self.scanner
        if not scanner.accept_word(b"local_unnamed_addr"):
            scanner.accept_word(b"unnamed_addr")
        function.type = types.pointer_type(self.types.address_space())
        function.attributes = self.attributes.of_function()
        if function.attributes.has("align"):
            function.align = int(function.attributes.values.pop("align"))
        while self._option(function):
            pass
