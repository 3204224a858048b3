"""What the bundled plugins may use of each other, and of the engine."""

import ast
import subprocess
import sys
from pathlib import Path

import impro_ops

ROOT = Path(__file__).parents[3]


def find_nodes(kind, *folders):
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, kind):
                yield path, node


def test_a_family_imports_from_another_only_its_steps():
    for path, node in find_nodes(ast.Import | ast.ImportFrom, "plugins/impro_ops"):
        family = path.relative_to(ROOT / "plugins/impro_ops").parts[0]
        for alias in node.names:
            package, *parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
            if package == "impro_ops" and parts and parts[0] not in (family, "arguments"):
                assert parts[-1] in impro_ops.__all__, f"{path}:{node.lineno}"


def test_no_plugin_calls_the_methods_of_image_that_are_for_the_engine():
    for path, node in find_nodes(ast.Call, "plugins", "formats"):
        method = getattr(node.func, "attr", None)
        # `Image.replace` takes only keywords. Strings, paths and dataclasses take an argument.
        names = {keyword.arg for keyword in node.keywords}
        is_replace = method == "replace" and not node.args and "tzinfo" not in names
        assert not is_replace and method != "derive", f"{path}:{node.lineno}"


def test_the_families_that_need_no_opencv_load_without_it():
    code = "import sys; sys.modules['cv2'] = None; import impro_ops.stream, impro_ops.tagging"
    subprocess.run([sys.executable, "-c", code], check=True)
