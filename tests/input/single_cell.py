"""AnnData and 10x files give the results of the same cells in a plain table."""
import os
import subprocess
import unittest
import warnings
from fractions import Fraction
from pathlib import Path

from jobs import (DATA, JobTest, h5py, job, need_test_data, np, outcome, predict, read, run,
                  run_in_pieces, shardfit, write_table)

import anndata
import pandas as pd
from scipy import sparse

FORMS = {"dense": np.asarray, "csr": sparse.csr_matrix, "csc": sparse.csc_matrix}
TEXT = h5py.string_dtype()
STATS = "job.stages=stats"


def genes(count):
    return [f"g{i}" for i in range(count)]


def write_anndata(path, matrix, obs=None, names=None, compression=None, **more):
    cells = pd.Index([f"cell{i}" for i in range(matrix.shape[0])])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data = anndata.AnnData(matrix, pd.DataFrame(obs).set_axis(cells) if obs else None,
                               pd.DataFrame(index=names or genes(matrix.shape[1])), **more)
        data.X = matrix
        data.obs_names = cells
        data.write_h5ad(path, compression=compression)
    with h5py.File(path, "r+") as file:  # some versions make every matrix float32
        if sparse.issparse(matrix):
            replace(file, "X/data", matrix.data, compression=compression)


def replace(file, path, values, **options):
    del file[path]
    file.create_dataset(path, data=values, **options)


def figures(results):
    """Without the sums that are kept for `update`."""
    return {path: value for path, value in results.items()
            if path.startswith("stats/") and path.count("/") == 1}


class SingleCell(JobTest):
    def counts(self, rows, columns, share=0.1):
        chosen = self.random.random((rows, columns)) < share
        return (chosen * self.random.integers(1, 40, (rows, columns))).astype(np.float32)

    def write_plain(self, matrix, **obs):
        write_table("part.h5", {**obs, **dict(zip(genes(matrix.shape[1]), matrix.T))})

    def assert_same(self, actual, expected):
        self.assertEqual(actual.keys(), expected.keys())
        for path, value in expected.items():
            np.testing.assert_array_equal(actual[path], value, path)

    def test_every_stage_sees_the_dense_cells(self):
        matrix = self.counts(1500, 12, 0.3) / np.float32(3)
        y = matrix[:, 0] - matrix[:, 5] + self.random.normal(size=1500)
        settings = ("job.stages=quantiles,covariance,linear,trees trees.rounds=3 input.target=y "
                    "columns.both=g1+g2 input.where=g3<9 input.missing=g4:1")
        self.write_plain(matrix, y=y)
        plain = run(settings)
        scores = predict("part.h5", "--keep", "g0")
        for form, make in FORMS.items():
            with self.subTest(form):
                write_anndata("part.h5", make(matrix), {"y": y}, compression="gzip")
                self.assert_same_bits(run(settings, threads=2), plain)
                found = predict("part.h5", "--keep", "g0,_index")
                self.assertEqual(found.pop("columns/_index", found.pop("_index", None))[7], "cell7")
                self.assert_same(outcome(found), outcome(scores))

    def test_a_folder_stands_for_its_anndata_files(self):
        Path("donors").mkdir()
        write_anndata("donors/a.h5ad", sparse.csr_matrix(self.counts(9, 2)))
        self.assertEqual(list(run(STATS + " input.files=donors")["stats/count"]), [9, 9])

    def test_statistics_of_counts_have_the_bits_of_the_dense_matrix(self):
        matrix = self.counts(3000, 300)
        matrix[:, 1], matrix[:, 2], matrix[::7, 3], matrix[5, 4] = 0, 14, np.nan, np.inf
        matrix[:, 5] *= -1
        matrix[:, 6] += 1000
        matrix += 0
        weights = self.random.integers(-1, 4, 3000).astype(float)
        weighted = "input.weight=w stats.weighted=true input.signed_weights=true"
        for settings in STATS, f"{STATS} input.where=g7<5", f"{STATS} {weighted}":
            self.write_plain(matrix, w=weights)
            plain = figures(run(settings))
            for form in "csr", "csc":
                with self.subTest(form, settings=settings):
                    write_anndata("part.h5", FORMS[form](matrix), {"w": weights})
                    self.assert_same(figures(run(settings)), plain)

    def test_statistics_of_fractions_are_accurate_at_any_size(self):
        matrix = self.counts(700, 6, 0.5) * self.random.random((700, 6))
        matrix *= [1, 1e-200, 1e90, 1, 1, 1]
        matrix[:, 3] += 1e9
        matrix[1:, 4] += 1e9
        matrix[:, 5] = 14.62
        write_anndata("part.h5", sparse.csr_matrix(matrix))
        found = run(STATS)
        for c in range(5):
            column = [Fraction(x) for x in matrix[:, c]]
            mean = sum(column) / 700
            second, fourth = (sum((x - mean) ** k for x in column) for k in (2, 4))
            for name, value in ("mean", mean), ("kurtosis", 700 * fourth / second ** 2 - 3):
                self.assertAlmostEqual(found[f"stats/{name}"][c] / float(value), 1, 12, (name, c))
            ratio = Fraction(found["stats/std"][c]) ** 2 * 699 / second
            self.assertAlmostEqual(float(ratio), 1, 12)
        self.assertEqual((found["stats/mean"][5], found["stats/variance"][5]), (14.62, 0))

    def test_statistics_do_not_depend_on_the_layout(self):
        matrix = self.counts(17000, 170) * self.random.random((17000, 170)).astype(np.float32)
        write_anndata("part.h5", sparse.csr_matrix(matrix))
        alone = run(STATS)
        self.assert_same(figures(run("job.stages=stats,quantiles")), figures(alone))
        write_anndata("part.h5", sparse.csc_matrix(matrix))
        self.assert_same_bits(run(STATS, threads=3), alone)
        Path("part.h5").unlink()
        for i, (rows, form) in enumerate([(slice(1000), "csc"), (slice(1000, 1003), "csr"),
                                          (slice(1003, None), "csr")]):
            write_anndata(f"part{i}.h5", FORMS[form](matrix[rows]), compression="gzip")
        self.assert_same_bits(run(STATS, ranks=2, threads=2), alone)
        self.forget()
        self.assert_same_bits(run_in_pieces(STATS, [(1, 2), (1, 1)]), alone)

    def test_a_sparse_copy_of_a_partition_is_known_as_one(self):
        matrix = self.counts(600, 9)
        write_anndata("part0.h5", matrix)
        job(STATS, "update")
        write_anndata("part1.h5", sparse.csr_matrix(matrix))
        self.assertIn("part1.h5 (as part0.h5)", job(STATS, "update"))

    def test_entries_in_any_order_are_added_up(self):
        pointers = np.sort(np.r_[0, self.random.integers(0, 30000, 39), 30000])
        arrays = (self.random.integers(-2, 3, 30000), self.random.integers(0, 40, 30000), pointers)
        for form in "csr", "csc":
            matrix = FORMS[form](arrays, shape=(40, 40))
            self.write_plain(matrix.toarray())
            plain = figures(run(STATS))
            write_anndata("part.h5", FORMS[form](np.eye(40)))
            with h5py.File("part.h5", "r+") as file:
                for name, values in zip(("data", "indices", "indptr"), arrays):
                    replace(file, f"X/{name}", values)
            self.assert_same(figures(run(STATS)), plain)

    def assert_obs(self, features="*"):
        found = run(f"{STATS} input.features={features}")
        self.assertEqual(list(found["level_counts/columns"])[0], "kind")
        self.assertEqual(list(found["level_counts/names"])[:2], ["B", "T"])
        self.assertEqual(list(found["level_counts/counts"])[:2], [1, 2])
        return found

    def test_the_columns_of_obs(self):
        write_anndata("part.h5", sparse.csr_matrix(np.eye(4, 2)), {
            "kind": pd.Categorical(["T", None, "B", "T"], ["T", "unused", "B"]),
            "dose": pd.Categorical([5, 10, 5, 5]), "name": list("wxyz"),
            "age": pd.array([1, None, 3, 8], "Int64"),
            "sick": pd.array([True, False, None, None], "boolean")})
        with h5py.File("part.h5", "r+") as file:  # as anndata writes text with pandas 3
            for path, mask in ("obs/name", [0, 1, 0, 0]), ("var/_index", [0, 0]):
                values = file[path].asstr()[()] if isinstance(file[path], h5py.Dataset) else None
                del file[path]
                group = file.create_group(path)
                group.attrs["encoding-type"] = "nullable-string-array"
                group.create_dataset("values", data=values, dtype=TEXT)
                group["mask"] = np.array(mask, bool)
        found = self.assert_obs()
        self.assertEqual(list(found["level_counts/names"])[2:], ["10", "5", "w", "y", "z"])
        self.assertEqual(list(found["stats/columns"]), ["age", "sick", "g0", "g1"])
        self.assertEqual(list(found["stats/mean"]), [4, 0.5, 0.25, 0.25])

    def test_files_of_anndata_0_6_and_0_7(self):
        matrix, codes = sparse.csr_matrix(np.eye(4, 2) * [3, 5]), np.int8([0, -1, 1, 0])
        for version in "0.6", "0.7":
            with h5py.File("part.h5", "w") as file:
                for name in "data", "indices", "indptr":
                    file[f"X/{name}"] = getattr(matrix, name)
                if version == "0.6":
                    file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=(4, 2))
                    file["obs"] = np.rec.fromarrays([np.bytes_(list("abcd")), codes],
                                                    names="index,kind")
                    file["var"] = np.rec.fromarrays([np.bytes_(genes(2)), [1, 2]], names="index,n")
                    file["uns/kind_categories"] = np.bytes_(["T", "B"])
                else:
                    file["X"].attrs.update({"encoding-type": "csr_matrix", "shape": (4, 2)})
                    for frame, index, order in ("obs", "abcd", ["kind"]), ("var", genes(2), []):
                        file.create_dataset(f"{frame}/index", data=list(index), dtype=TEXT)
                        file[frame].attrs.update({"_index": "index", "column-order": order})
                    file["obs/kind"] = codes
                    file["obs/kind"].attrs["categories"] = file.create_dataset(
                        "obs/__categories/kind", data=["T", "B"], dtype=TEXT).ref
            found = self.assert_obs()
            self.assertEqual(list(found["level_counts/columns"]), ["kind", "g0", "g1"])
            self.assertEqual(list(found["stats/sum"]), [3, 5])
            found = self.assert_obs("kind,index")
            self.assertEqual(list(found["level_counts/names"])[2:], list("abcd"))

    def test_layers_and_embeddings_by_their_paths(self):
        matrix = sparse.csr_matrix(self.counts(50, 3, 0.5))
        raw = {"X": 3 * matrix[:, :2], "var": pd.DataFrame(index=["p", "q"])}
        write_anndata("part.h5", matrix, raw=raw,
                      layers={"counts": 2 * matrix.tocsc(), "dense": 4 * matrix.toarray()},
                      obsm={"X_pca": np.ones((50, 2))})
        found = run(f"{STATS} input.features=g1,layers/counts/g1,raw/q,obsm/X_pca_1,"
                    "layers/dense/g1")
        total = matrix[:, 1].sum()
        self.assertEqual(list(found["stats/sum"]), [total, 2 * total, 3 * total, 50, 4 * total])
        proposal = subprocess.check_output([os.environ["SHARDFIT"], "check", "part.h5"], text=True)
        self.assertIn("\nid = _index\n", proposal)
        self.assertNotIn("raw", proposal)

    def test_columns_by_number_are_those_of_a_plain_matrix(self):
        matrices = self.counts(60, 3, 0.5), self.counts(40, 3, 0.5)
        settings = "job.stages=stats,linear input.target=X_0"
        write_table("part.h5", {"X": matrices[0]})
        plain, scores = run(settings), predict("part.h5")
        write_anndata("part.h5", matrices[0], {"depth": np.arange(60)})
        self.assert_same(outcome(predict("part.h5")), outcome(scores))
        self.assert_same_bits(run(settings), plain)
        found = run(f"{STATS} input.features=X_[12],depth")
        self.assertEqual(list(found["stats/columns"]), ["X_1", "X_2", "depth"])

        write_table("part.h5", {"X": matrices[0]})
        run(STATS)
        write_anndata("part2.h5", matrices[1], {"depth": np.arange(40)})
        job(STATS, "update")
        self.assertEqual(list(read()["stats/count"]), [100] * 3)

    def test_files_of_cell_ranger(self):
        for name, group, ids in ("v2", "hg19_chr21", "genes"), ("v3", "matrix", "features/id"):
            path = DATA / f"h5/tenx_{name}.h5"
            with h5py.File(path) as file:
                arrays = tuple(file[group][part][()] for part in ("data", "indices", "indptr"))
                matrix = sparse.csc_matrix(arrays, tuple(file[group]["shape"])).T.toarray()
                names = list(file[group][ids].asstr())
            write_table("part.h5", dict(zip(names, matrix.T)))
            plain = figures(run(f"{STATS} input.features=*"))
            for place in "/", f"/{group}":
                found = run(f"{STATS} input.files={path} input.path={place}")
                self.assert_same(figures(found), plain)
            shardfit("check", path)

    def test_damage_is_refused_by_file_and_dataset(self):
        cases = [("X/indices", [0, 1, 3], "X/indices is damaged: entry 2 has the index 3"),
                 ("X/indices", [0, -1, 2], "X/indices is damaged: entry 1 has the index -1"),
                 ("X/indices", [0, 1, 2 ** 32], "X/indices is damaged: entry 2"),
                 ("X/indices", [0, 1], "X/indices has 2 items, where 3 are needed"),
                 ("X/indices", [0.0, 1.0, 2.0], "X/indices is no list of integers"),
                 ("X/indptr", [0, 2, 1, 3], "X/indptr is damaged: pointer 2 is 1, less than"),
                 ("X/indptr", [1, 1, 2, 3], "the first must be 0"),
                 ("X/indptr", [0, 1, 2, 2], "the last must count all"),
                 ("X/indptr", [0, 1, 9, 3], "X/indptr is damaged: pointer 2 is 9"),
                 ("X/indptr", [0, 1, 3], "X/indptr has 3 items"),
                 ("X/data", [1, 2 ** 60, 1], "X/data is over the limit"),
                 ("var/_index", np.bytes_(["a", "b"]), "var/_index has 2 names"),
                 ("var/_index", np.bytes_(["a", "b", "a"]), "X has more than one column of that"),
                 ("obs/kind/codes", [0, 1, 2], "column 'kind', row 2")]
        obs = {"kind": pd.Categorical(list("aab"))}
        for form in "csr", "csc":
            for path, values, message in cases:
                with self.subTest(form, message=message):
                    write_anndata("part.h5", FORMS[form](np.eye(3)), obs)
                    with h5py.File("part.h5", "r+") as file:
                        replace(file, path, values)
                    self.assert_refused(job(STATS, status=2), "part.h5", message)

    def test_a_shape_past_the_limits_is_refused_at_once(self):
        for shape, message in ((3, 10 ** 12), "the limit is 100000"), ((10 ** 12, 3), "limit"):
            write_anndata("part.h5", sparse.csc_matrix(np.eye(3)))
            with h5py.File("part.h5", "r+") as file:
                file["X"].attrs["shape"] = shape
            self.assert_refused(job(STATS, status=2), "part.h5", "cannot be read", message)


if __name__ == "__main__":
    need_test_data()
    unittest.main()
