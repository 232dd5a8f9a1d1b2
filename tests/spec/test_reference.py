"""docs/spec.md lists every key as the models define it. Run this file to rewrite that table."""

import json
import re
from pathlib import Path

import yaml

from reportgen.spec.loading import load_spec
from reportgen.spec.models import Spec

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs/spec.md"
HEADER = "| key | values | default | meaning |\n| --- | --- | --- | --- |\n"
KINDS = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true, false",
    "object": "pairs",
}


def values(node):
    if "anyOf" in node:
        return ", ".join(filter(None, map(values, node["anyOf"])))
    if choices := node.get("enum") or ([node["const"]] if "const" in node else None):
        return ", ".join(f"`{each}`" if str(each).strip() else f'`"{each}"`' for each in choices)
    if node["type"] == "array":
        return "a list of " + re.sub(r"a ((whole )?number)", r"\1s", values(node["items"])).replace(
            ", text", " or text"
        )
    return KINDS.get(node["type"])


def rows(schema, model, prefix=""):
    for name, node in model["properties"].items():
        forms = (node, *node.get("anyOf", ()), node.get("items"), node.get("additionalProperties"))
        inner = next((each for each in forms if isinstance(each, dict) and "$ref" in each), None)
        if inner:
            between = "[]." if "items" in node else ".NAME." if "additionalProperties" in node else "."
            yield from rows(schema, schema["$defs"][inner["$ref"].split("/")[-1]], prefix + name + between)
            continue
        default = node.get("default")
        shown = "" if default in (None, [], {}) else "`" + json.dumps(default).replace('"', "").removesuffix(".0") + "`"
        shown = "required" if name in model.get("required", ()) else shown
        yield f"| `{prefix}{name}` | {values(node)} | {shown} | {node['description']} |\n"


def table():
    schema = Spec.model_json_schema()
    return HEADER + "".join(rows(schema, schema))


def test_the_reference_equals_the_models():
    assert REFERENCE.read_text().endswith(table())


def test_every_whole_spec_in_the_docs_is_valid():
    pages = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    specs = [yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL) if "goal:" in text]
    assert len([load_spec({"data": {"path": "any.csv"}} | spec) for spec in specs]) >= 3


if __name__ == "__main__":
    REFERENCE.write_text(REFERENCE.read_text().partition(HEADER)[0] + table())
