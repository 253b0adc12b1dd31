"""Writes random programs, and runs them with stand-ins that record each call into a library."""

import builtins
import contextlib
import textwrap

# Outside the table of members, so that any attribute of them counts.
LIBRARIES = ("first_library", "second_library", "third_library")
NAMES = ("a", "b", "c")
FUNCTIONS = ("f", "g")


class Writer:
    def __init__(self, rng):
        self.rng = rng

    def program(self):
        return self.body(0, False, False, self.rng.randint(3, 7))

    def body(self, depth, in_loop, in_function, count=None):
        count = count or self.rng.randint(1, 3)
        return "\n".join(self.statement(depth, in_loop, in_function) for _ in range(count))

    def test(self):
        return self.rng.choice(["coin()"] * 5 + ["True", "0", "not coin()", self.expression(2)])

    def expression(self, depth=0):
        pick = self.rng.choice
        name = pick(NAMES)
        if depth > 1 or self.rng.random() < 0.6:
            return pick(
                [f"{name}.go()", f"{name}.go()", f"{name}()", f"{pick(FUNCTIONS)}()", "Plain()"]
            )
        one, two = self.expression(depth + 1), self.expression(depth + 1)
        return pick(
            [
                f"({one} if {self.test()} else {two})",
                f"({self.test()} and {one})",
                f"({self.test()} or {one})",
                f"[{one} for {name} in [{two}]]",
                f"[{one} for _ in twice() if {self.test()}]",
                f"list({one} for _ in twice())",
                f"(lambda {name}=Plain(): {one})()",
                f"(lambda: {one})()",
                f"({name} := {one})",
                f"{{1: {one}, 2: {two}}}",
                f"f'{{ {name}.go() }}'",
            ]
        )

    def simple(self, in_loop, in_function):
        pick = self.rng.choice
        name, library, function = pick(NAMES), pick(LIBRARIES), pick(FUNCTIONS)
        return pick(
            [
                *[f"import {library} as {name}"] * 4,
                *[self.expression()] * 5,
                f"from {library} import {name}",
                f"from {library}.part import (\n    member as {name},\n)",
                f"{name} = Plain()",
                f"{name} = {self.expression()}",
                f"{name} = {pick(NAMES)}",
                f"{name} = Plain(); {self.expression()}  # {pick(NAMES)}.go()",
                f"{name}: int",
                f"del {name}",
                f"{function} = lambda: {self.expression()}",
                f"{function} = {pick(FUNCTIONS)}",
                "K().f()",
                "raise ValueError",
                *(["break", "continue"] if in_loop else []),
                *(["return", f"return {self.expression()}"] if in_function else []),
            ]
        )

    def statement(self, depth, in_loop, in_function):
        pick = self.rng.choice
        if depth > 2 or self.rng.random() < 0.55:
            return self.simple(in_loop, in_function)

        def suite(head, loop=in_loop, function=in_function, first=""):
            return (
                head + "\n" + textwrap.indent(first + self.body(depth + 1, loop, function), "    ")
            )

        def maybe(head):
            return "\n" + suite(head) if self.rng.random() < 0.4 else ""

        name, function = pick(NAMES), pick(FUNCTIONS)
        outward = pick(["", "", f"global {name}\n", f"nonlocal {name}\n" * in_function])
        return pick(
            [
                lambda: (
                    suite(f"if {self.test()}:") + maybe(f"elif {self.test()}:") + maybe("else:")
                ),
                lambda: suite(f"for {pick([name, '_'])} in twice():", True) + maybe("else:"),
                lambda: (
                    suite(f"while {pick(['coin()', 'True'])}:", True, first="tick()\n")
                    + maybe("else:")
                ),
                lambda: (
                    suite("try:")
                    + "\n"
                    + suite(f"except Exception{pick(['', ' as ' + name])}:")
                    + maybe("else:")
                    + maybe("finally:")
                ),
                lambda: suite("try:") + "\n" + suite("finally:"),
                lambda: suite(
                    f"with {pick(['suppress(Exception)', 'nullcontext(Plain()) as ' + name])}:"
                ),
                lambda: suite(
                    f"def {function}({pick(['', name + '=Plain()'])}):",
                    False,
                    True,
                    outward + "tick()\n",
                ),
                lambda: (
                    suite(f"def {function}():", False, True, outward + "tick()\n")
                    + f"\n{function}()"
                ),
                lambda: suite(f"@call\ndef {name}():", False, True, "tick()\n"),
                lambda: suite("class K:", False, False),
                lambda: (
                    "class K:\n"
                    + textwrap.indent(suite("def f(self):", False, True, "tick()\n"), "    ")
                ),
                lambda: (
                    "match coin():\n"
                    + textwrap.indent(suite("case True:") + maybe(f"case {name}:"), "    ")
                ),
            ]
        )()


class SafeWriter:
    """Writes programs that never raise, and that run each function once, after all else."""

    def __init__(self, rng):
        self.rng, self.coins = rng, 6

    def program(self):
        local = self.rng.choice(NAMES)
        function = self.suite(f"def f({local}=Plain()):", 1, [local], ["return"])
        parts = [self.body(0, NAMES, [], 4), function, self.suite("class K:", 1, [], [])]
        return "\n".join(["a = b = c = Plain()", *parts, "f()"])

    def suite(self, head, depth, targets, exits):
        return f"{head}\n" + textwrap.indent(self.body(depth, targets, exits), "    ")

    def body(self, depth, targets, exits, count=2):
        return "\n".join(self.statement(depth, targets, exits) for _ in range(count))

    def statement(self, depth, targets, exits):
        pick, name = self.rng.choice, self.rng.choice(NAMES)
        if depth < 2 and self.coins and self.rng.random() < 0.3:
            self.coins -= 1
            test = pick(["coin()", "coin()", "not coin()", "0", "True"])
            heads = [f"if {test}:", "else:"][: pick([1, 2])]
            return "\n".join(self.suite(head, depth + 1, targets, exits) for head in heads)
        choices = [f"{name}.go()", f"[{name}.go() for {pick(NAMES)} in [Plain()]]", *exits]
        for target in targets:
            choices += [f"import {pick(LIBRARIES)} as {target}"] * 2
            choices.append(f"{target} = {pick(['Plain()', name])}")
        return pick(choices)


class Plain:
    def __call__(self):
        return self

    def go(self):
        return self


class StandIn:
    def __init__(self, library, called):
        self._library, self._called = library, called

    def __getattr__(self, name):
        return self

    def __call__(self):
        self._called.add(self._library)
        return Plain()


class OutOfSteps(BaseException):
    pass


def libraries_called(compiled, coin):
    """Run a program once. `coin` decides each of its branches and loops."""
    called, steps, at_the_limit = set(), [0], []

    def tick():
        steps[0] += 1
        if steps[0] > 40:
            # What `finally` clauses do from here on is no part of the program's own run.
            at_the_limit.append(set(called))
            raise OutOfSteps

    def call(function):
        function()
        return Plain()

    provided = {
        "__import__": lambda name, *_: StandIn(name.partition(".")[0], called),
        "coin": coin,
        "twice": lambda: [Plain(), Plain()][: coin() + coin()],
        "Plain": Plain,
        "tick": tick,
        "call": call,
        "suppress": contextlib.suppress,
        "nullcontext": contextlib.nullcontext,
    }
    with contextlib.suppress(Exception, OutOfSteps):
        exec(compiled, {"__builtins__": vars(builtins) | provided, "__name__": "program"})
    return at_the_limit[0] if at_the_limit else called
