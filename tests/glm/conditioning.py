"""Columns that nearly depend on each other cost an iterated model no digits."""
import unittest

from jobs import JobTest, np, predict, run, run_in_pieces, write_table
from regression import LINEAR, joined, sm

close = np.testing.assert_allclose
ROWS, GAP = 800, 2.0 ** -24


class Conditioning(JobTest):
    def write(self):
        """Returns the target, a well-conditioned design of the same span with the intercept last,
        and the matrix from its coefficients to those of `a`, `b`, `shop=B` and the intercept."""
        a, u = self.random.integers(-2000, 2000, (2, ROWS)) / 1024
        shop = self.random.integers(0, 2, ROWS)
        y = 1.0 * (a + u + shop + self.random.logistic(size=ROWS) > 0)
        write_table("part.h5", {"a": a, "b": 3 + a + shop + GAP * u, "y": y,
                                "shop": np.array(["A", "B"])[shop]})
        back = np.eye(4)
        back[:, 1] = np.array([-1, 1, -1, -3]) / GAP
        return y, np.column_stack([a, u, shop, np.ones(ROWS)]), back

    def test_coefficients_and_errors(self):
        y, design, back = self.write()
        logistic = sm.Logit(y, design).fit(disp=False, tol=1e-13)
        for settings, peer in (("linear.family=binomial", logistic),
                               ("linear.family=multinomial", logistic),
                               ("validation.folds=2", sm.OLS(y, design).fit()),
                               ("linear.errors=robust", sm.OLS(y, design).fit(cov_type="HC1"))):
            with self.subTest(settings):
                results = run(LINEAR + settings)
                self.assertNotIn("linear/dependent", results)
                close(joined(results, "coefficients").ravel()[-4:], back @ peer.params, 1e-7)
                close(joined(results, "std_error").ravel()[-4:] ** 2,
                      np.diag(back @ peer.cov_params() @ back.T), 1e-7)
        close(predict()["linear/prediction"], peer.predict(), atol=1e-7)

    def test_stopping_at_every_safe_point(self):
        self.write()
        settings = LINEAR + "linear.family=binomial linear.errors=robust"
        expected = run(settings, ranks=2)
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(1, 1)]), expected)


if __name__ == "__main__":
    unittest.main()
