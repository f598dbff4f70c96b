"""Sphinx settings. Neither the build nor the pages need a network."""

import logging
import re
import warnings
from importlib import metadata
from pathlib import Path

import matplotlib
from docutils import nodes
from math_core import LatexToMathML

project = "Qiskit Reservoir"
author = "the Qiskit Reservoir developers"
project_copyright = author
release = metadata.version("qiskit-reservoir")

extensions = [
    "qiskit_sphinx_theme",
    "reno.sphinxext",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "tutorials"]

html_theme = "qiskit-ecosystem"
templates_path = ["_templates"]
html_title = f"{project} {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_math_renderer = "mathml"

# scikit-learn adds these methods to estimators, with links into its own manual.
ROUTING_METHODS = "set_partial_fit_request, set_score_request"
autodoc_default_options = {"members": True, "exclude-members": ROUTING_METHODS}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autosummary_generate = False
add_module_names = False
napoleon_numpy_docstring = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

# A `name` in a docstring is a link, and a link that leads nowhere fails the build.
default_role = "py:obj"
nitpicky = True
PUBLIC = [
    name
    for page in Path(__file__).parent.glob("api/*.rst")
    for name in re.findall(r"^ {6}([A-Z]\w+|\w+_\w+)$", page.read_text("utf-8"), re.MULTILINE)
]
nitpick_ignore_regex = [
    ("py:class", r"(collections|matplotlib|numpy|pandas|qiskit|qiskit_experiments|xarray)\..*"),
    ("py:obj", r"_default_\w*options"),  # From docstrings that qiskit-experiments hands down.
]

# The build runs the scripts in tutorials/, and writes their pages to tutorial/.
sphinx_gallery_conf = {
    "examples_dirs": "tutorials",
    "gallery_dirs": "tutorial",
    "filename_pattern": "",
    "run_stale_examples": True,
    "capture_repr": (),
    "download_all_examples": False,
    "image_srcset": ["2x"],
    "min_reported_time": float("inf"),
    "reset_modules": (),
    "show_signature": False,
    "write_computation_times": False,
}
matplotlib.rcParams.update({"figure.figsize": (7.5, 3), "figure.constrained_layout.use": True})
warnings.filterwarnings("error", module="qiskit_reservoir|__main__")
# A dependency of the theme turns on every library's routine messages.
for library in ("qiskit", "qiskit_ibm_runtime", "reno"):
    logging.getLogger(library).setLevel(logging.WARNING)


def write_mathml(translator, node):
    """Write a formula as MathML, which browsers draw with no script."""
    formula, is_block = node.astext(), isinstance(node, nodes.math_block)
    translator.body.append(LatexToMathML().convert_with_local_state(formula, displaystyle=is_block))
    raise nodes.SkipNode


def link_across_modules(app, env, reference, text):
    """Let a docstring name anything in the package without its module."""
    python, ending = env.get_domain("py"), "." + reference["reftarget"]
    names = [name for name in python.objects if name.endswith(ending)]
    if reference.get("refdomain") != "py" or not names:
        return None
    page, nearest = reference.get("refdoc", ""), min(names, key=lambda name: name.count("."))
    return python.resolve_xref(env, page, app.builder, "obj", nearest, reference, text)


def link_literals(_app, _what, name, _object, _options, lines):
    """Turn public names in double backquotes into links, except those that are ordinary words."""
    pattern = "|".join(public for public in PUBLIC if public != name.rpartition(".")[2])
    lines[:] = [re.sub(f"``({pattern})``", r"`\1`", line) for line in lines]


def keep_colons(_app, what, _name, _object, _options, lines):
    """Give properties and results an empty type, or Napoleon takes all before a colon for one."""
    starts = [k + 1 for k, line in enumerate(lines) if line == "Returns:"]
    for k in [0] if what in ("attribute", "property") and any(lines) else starts:
        lines[k] = re.sub(r"^ *", r"\g<0>: ", lines[k])


def title_untagged_notes(_app, doctree):
    """Until a release is tagged reno says 0.0.0, and ignores its title for unreleased notes."""
    for title in doctree.findall(nodes.title):
        if title.astext() == "0.0.0":
            title[:] = [nodes.Text(release)]


def setup(app):
    """Register the functions above."""
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    app.connect("doctree-read", title_untagged_notes, priority=400)
    app.connect("missing-reference", link_across_modules)
    app.connect("autodoc-process-docstring", link_literals)
    app.connect("autodoc-process-docstring", keep_colons, priority=400)
