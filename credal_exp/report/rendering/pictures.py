"""Figures as PNG and PDF. Drawing one takes a second or so, so each is a unit of work."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from credal_exp.cache import Arrays
from credal_exp.report.parts import Picture
from credal_exp.report.rendering.fonts import give_fonts, pdf_font_type
from credal_exp.report.rendering.style import STYLE
from credal_exp.run.units import Unit
from credal_exp.run.workers import Backend


def save_pictures(pictures: Sequence[Picture], folder: Path, backend: Backend) -> set[str]:
    """Write each picture in both formats. Return the characters that no installed font has."""
    units = {i: Unit(_rendered, (picture.figure,)) for i, picture in enumerate(pictures)}
    undrawn: set[str] = set()
    for i, result in backend(units):
        undrawn.update(result.pop("undrawn").item())
        for suffix, content in result.items():
            (folder / f"{pictures[i].name}.{suffix}").write_bytes(content.data)
    return undrawn


def _rendered(figure: Figure) -> Arrays:
    canvas, png, pdf = FigureCanvasAgg(figure), io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        undrawn = give_fonts(figure)
        canvas.draw()
        # A palette makes the file a third of the size, and these figures have few colours.
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        image = image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        image.save(png, "png", dpi=(figure.dpi, figure.dpi))
        figure.set_layout_engine(None)  # laying out again for the PDF would be slow
        matplotlib.rcParams["pdf.fonttype"] = pdf_font_type(figure)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    files = {"png": np.asarray(png.getbuffer()), "pdf": np.asarray(pdf.getbuffer())}
    return files | {"undrawn": np.array(undrawn)}
