"""The words of a line as a POSIX shell would pass them on, without running anything."""

import codecs
import glob
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from impro import UsageError, is_accessible

_PROMPT = re.compile(
    r"""\s*(\(\S+\)\ )?  # a virtual environment
    (\S+@\S+?(\ \S+)?\ ?|\[[^]\n]*]|~\S*\ ?|\w*sh-[\d.]+|PS\ [^>\n]*|[A-Z]:\\[^>\n]*)?
    [$%>\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}](\ +|(?=impro\ ))""",
    re.VERBOSE,
)
_REDIRECTION = re.compile(r"(\d?>&[\d-])|[\d&]?>[>|]?[ \t]*")
_UNSUPPORTED = {
    r"\|\||&&|;": "`{}` starts another command: paste one at a time",
    r"\|": "a pipe (`{}`) needs a shell: leave it out, or run the line in a terminal",
    "&": "`{}` needs a shell: leave it out, or put the word in quotes",
    "<+": "input from `{}` needs a shell: name the file after `read`, or put the word in quotes",
    "[()]": "`{}` has a meaning in a shell: put the word in quotes",
}
_BRACES = re.compile(r"\{(?:([^{}]*,[^{}]*)|(\d{1,4})\.\.(\d{1,4}))}")
_MOST_WORDS = 10_000
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


class Word(NamedTuple):
    """Some text, and a copy of it with `_` for each character that was quoted."""

    text: str = ""
    bare: str = ""

    def expand_pattern(self) -> list[str]:
        """The files that it matches, or else itself."""
        if not glob.has_magic(self.bare):
            return [self.text]
        pairs = zip(self.text, self.bare, strict=True)
        pattern = "".join(char if char == bare else glob.escape(char) for char, bare in pairs)
        return sorted(filter(is_accessible, glob.glob(pattern))) or [self.text]


class Script(NamedTuple):
    """The words of each line that has any, and the redirections of output."""

    lines: list[list[Word]]
    redirections: list[str]


def split_script(text: str, is_windows: bool = os.name == "nt") -> Script:
    """Split pasted text. On Windows a backslash belongs to a path, and escapes nothing."""
    text = text.removeprefix("\N{BYTE ORDER MARK}").replace("\r\n", "\n")
    if prompt := _PROMPT.match(text):
        text = text[prompt.end() :].replace("\\\n> ", "\\\n")
    return _Scanner(text, is_windows).read_script()


def join_steps(steps: Iterable[Iterable[str]], options: Iterable[str] = ()) -> str:
    """Quote steps and run options for a shell, in characters that a text field keeps."""
    line = " then ".join(" ".join(map(_quote, words)) for words in steps)
    return " ".join([line, *map(_quote, options)]).strip()


def _quote(word: str) -> str:
    if not _UNPRINTABLE.search(word):
        return shlex.quote(word)

    def spell(found: re.Match[str]) -> str:
        return "".join(f"\\x{byte:02x}" for byte in os.fsencode(found[0])).replace(r"\x0a", r"\n")

    return "$'" + _UNPRINTABLE.sub(spell, re.sub(r"['\\]", r"\\\g<0>", word)) + "'"


class _Scanner:
    def __init__(self, text: str, is_windows: bool) -> None:
        self._text, self._at, self._is_windows = text, 0, is_windows
        self._continuation = r"(?<= )[\\^`]\n" if is_windows else r"\\\n"
        self._words: list[Word] = []  # those made of the stretch of text in hand
        self._is_in_word = False

    def read_script(self) -> Script:
        script = Script([[]], [])
        while self._at < len(self._text):
            start, line = self._at, script.lines[-1]
            if self._take(rf"[ \t]+|{self._continuation}|;(?=\s*\Z)"):
                continue
            if self._take("\n"):
                script.lines.append([])
            elif comment := self._take("#.*"):
                color = re.match(r"#[\da-fA-F]{3,8}\b", comment[0])
                if color and line and line[-1].bare.startswith("--"):
                    raise UsageError(f"{color[0]} starts a comment in a shell: put it in quotes")
            elif redirection := self._take(_REDIRECTION):
                if not (redirection[1] or self._read_words()):
                    raise UsageError("`>` needs a file after it, or quotes round it")
                script.redirections.append(self._text[start : self._at])
            else:
                for pattern, refusal in _UNSUPPORTED.items():
                    if found := self._take(pattern):
                        raise UsageError(refusal.format(found[0]))
                line += _expand_braces(self._read_words())
        return script._replace(lines=list(filter(None, script.lines)))

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        found = re.compile(pattern).match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _add(self, text: str, is_quoted: bool = True) -> None:
        word = self._words.pop() if self._is_in_word else Word()
        bare = "_" * len(text) if is_quoted else text
        self._words.append(Word(word.text + text, word.bare + bare))
        self._is_in_word = True

    def _read_words(self) -> list[Word]:
        """Read up to the next space or operator. A variable may make that several words."""
        self._words, self._is_in_word = [], False
        if home := self._take(r"([A-Za-z_]\w*=)?(~[\w.-]*)(?=[/\\\s]|\Z)"):
            self._add((home[1] or "") + os.path.expanduser(home[2]))
        while char := self._take(r"[^ \t\n|&;<>()]"):
            if char[0] == "'":
                self._add(self._read_to_quote(r"([^']*)'"))
            elif char[0] == '"' or (char[0] == "$" and self._take('"')):
                self._read_double_quotes()
            elif char[0] == "$" and self._take("'"):
                self._add(_decode_escapes(self._read_to_quote(r"(?s)((?:[^'\\]|\\.)*)'")))
            elif char[0] == "\\" and not self._is_windows:
                if not self._take(r"\n|\Z"):
                    self._add(self._text[self._at])
                    self._at += 1
            elif char[0] in "$`":
                for index, part in enumerate(re.split(r"[ \t\n]+", self._substitute(char[0]))):
                    self._is_in_word &= index == 0
                    if part:
                        self._add(part)
            else:
                self._add(char[0], is_quoted=False)
        return self._words

    def _read_to_quote(self, pattern: str) -> str:
        if not (found := self._take(pattern)):
            raise UsageError("a quotation mark is not closed")
        return found[1]

    def _read_double_quotes(self) -> None:
        self._add("")
        while (char := self._read_to_quote("(?s)(.)")) != '"':
            if char == "\\" and not self._is_windows and (escaped := self._take(r'[$`"\\\n]')):
                self._add(escaped[0].strip("\n"))
            else:
                self._add(self._substitute(char) if char in "$`" else char)

    def _substitute(self, sign: str) -> str:
        """The value of what follows a dollar sign or a backtick."""
        if sign == "`" or self._take(r"\("):
            what = "a backtick" if sign == "`" else "`$(...)`"
            raise UsageError(f"{what} would run a command: put its result in its place")
        if variable := self._take(r"(?a)([A-Za-z_]\w*)|\{([A-Za-z_]\w*)}"):
            name = variable[1] or variable[2]
            if (value := os.getcwd() if name == "PWD" else os.environ.get(name)) is None:
                raise UsageError(f"`${name}` was not set where the workbench was started")
            return value
        if special := self._take(r"\{[^}]*}?|[\d@*#?$!\[-]"):
            raise UsageError(f"`${special[0]}` needs a shell: for the text, use single quotes")
        return sign


def _decode_escapes(text: str) -> str:
    """The text that ``$'...'`` stands for."""

    def decode(found: re.Match[bytes]) -> bytes:
        escape = found[0]
        if escape[1:2] in b"uU":
            return escape.decode("unicode_escape").encode()
        return codecs.decode(escape, "unicode_escape").encode("latin-1")

    escapes = rb"""\\([abfnrtv\\'"]|[0-3]?[0-7]{1,2}|x\w\w|u\w{4}|U\w{8})"""
    try:
        return os.fsdecode(re.sub(escapes, decode, os.fsencode(text)))
    except UnicodeError as error:
        raise UsageError(f"`$'{text}'` has an escape that is no character") from error


def _expand_braces(words: Iterable[Word]) -> Iterator[Word]:
    """Make a word of each of ``{a,b}`` and ``{1..3}``. A field such as ``{stem}`` stays."""
    waiting, count = list(words)[::-1], 0
    while waiting:
        text, bare = word = waiting.pop()
        if (count := count + 1) > _MOST_WORDS:
            raise UsageError("its braces make too many words: give `read` a pattern")
        if not (found := _BRACES.search(bare)):
            yield word
            continue
        start, end = found.span()
        if bare.count("{", 0, start) > bare.count("}", 0, start):
            raise UsageError(f"the braces within braces of `{text}` need a shell, or quotes")
        waiting += (
            Word(text[:start] + part.text + text[end:], bare[:start] + part.bare + bare[end:])
            for part in reversed(_list_alternatives(word, found))
        )


def _list_alternatives(word: Word, braces: re.Match[str]) -> list[Word]:
    if braces[1]:
        start, end = braces.span()
        cuts = [start, *(n for n in range(start, end) if word.bare[n] == ","), end - 1]
        return [Word(word.text[a + 1 : b], word.bare[a + 1 : b]) for a, b in pairwise(cuts)]
    ends = braces.group(2, 3)
    width = max(map(len, ends)) if any(re.match(r"0\d", end) for end in ends) else 0
    first, last = map(int, ends)
    step = 1 if first <= last else -1
    numbers = (str(number).zfill(width) for number in range(first, last + step, step))
    return [Word(number, number) for number in numbers]
