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
from credal_exp.report.style import STYLE
from credal_exp.run.units import Unit
from credal_exp.run.workers import Backend


def save_pictures(pictures: Sequence[Picture], folder: Path, backend: Backend) -> None:
    """Write each picture in both formats."""
    units = {i: Unit(_rendered, (picture.figure,)) for i, picture in enumerate(pictures)}
    for i, files in backend(units):
        for suffix, content in files.items():
            (folder / f"{pictures[i].name}.{suffix}").write_bytes(content.data)


def _rendered(figure: Figure) -> Arrays:
    canvas, png, pdf = FigureCanvasAgg(figure), io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        canvas.draw()
        # A palette makes the file a third of the size, and these figures have few colours.
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(png, "png")
        figure.set_layout_engine("none")  # laying out again for the PDF would be slow
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": np.asarray(png.getbuffer()), "pdf": np.asarray(pdf.getbuffer())}
