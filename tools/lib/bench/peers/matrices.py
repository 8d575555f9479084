"""Writes an AnnData file, and describes its genes with anndata and SciPy, in the peers' Python."""
import os
import time
from pathlib import Path
from typing import Any

import anndata  # type: ignore
import numpy  # type: ignore
import pandas  # type: ignore
from scipy import sparse  # type: ignore

from ..asking import peak_bytes, serve

FILE = Path("table/cells.h5ad")
DISTINCT_CELLS = 2000


def make(cells: int, genes: int, share: float, form: str, compression: str) -> int:
    """Logarithms of scaled counts, of which a few genes have most. The cells repeat a few thousand
    patterns of genes, which keeps the making quick."""
    random = numpy.random.default_rng(1)
    rates = random.lognormal(0, 1.5, genes)
    rates *= share / rates.mean()
    patterns = sparse.vstack([sparse.csr_matrix(random.poisson(rates, (100, genes)), dtype="f4")
                              for _ in range(DISTINCT_CELLS // 100)], "csr")
    matrix = patterns[random.integers(0, DISTINCT_CELLS, cells)]
    scales = random.uniform(0.5, 2, cells).astype("f4")
    matrix.data *= numpy.repeat(scales, numpy.diff(matrix.indptr))
    numpy.log1p(matrix.data, out=matrix.data)
    data = anndata.AnnData(matrix.asformat(form),
                           var=pandas.DataFrame(index=[f"g{i}" for i in range(genes)]))
    FILE.parent.mkdir()
    data.write_h5ad(FILE, compression=compression or None)
    with FILE.open() as file:  # or the runs would compete with the write-back
        os.fsync(file)
    return int(matrix.nnz)


def measure(picked: list[str]) -> tuple[float, int, dict[str, Any]]:
    """Only the picked columns are read, where the matrix is stored by columns."""
    start = time.perf_counter()
    data = anndata.read_h5ad(FILE, backed="r" if picked else None)
    matrix = data.X[:, data.var_names.get_indexer(picked)] if picked else data.X
    values = matrix.data.astype(numpy.float64)
    cells, ones = matrix.shape[0], numpy.ones(matrix.shape[0])
    sums, squares = (ones @ type(matrix)((powers, matrix.indices, matrix.indptr), matrix.shape)
                     for powers in (values, values * values))
    answer = {"mean": sums / cells, "variance": (squares - sums * sums / cells) / (cells - 1),
              "zeros": cells - matrix.getnnz(axis=0)}
    seconds = time.perf_counter() - start
    return seconds, peak_bytes(), {name: figures.tolist() for name, figures in answer.items()}


if __name__ == "__main__":
    serve(make, measure)
