"""An input that is overwritten in place while it is read never gives a mixture."""
import os
import signal
import subprocess
import unittest
from pathlib import Path

from jobs import JobTest, h5py, job, np, read, write_table

ROWS = 100000
FAULTS = Path(os.environ["SHARDFIT_BUILD"]) / "tests/libfaults.so"


def start(arguments, **faults):
    Path("trace").write_text("")
    environment = {**os.environ, "LD_PRELOAD": str(FAULTS), "OMP_NUM_THREADS": "1",
                   "FAULT_PATHS": "*/rows.h5", "FAULT_CALLS": "read", "FAULT_TRACE": "trace"}
    return subprocess.Popen([os.environ["SHARDFIT"], *arguments], env={**environment, **faults},
                            text=True, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)


def fill(value):
    """Leaves the size and the modification time as they were."""
    before = os.stat("rows.h5")
    with h5py.File("rows.h5", "r+", locking=False) as partition:
        partition["x"][:] = value
    os.utime("rows.h5", ns=(before.st_atime_ns, before.st_mtime_ns))


class ChangingInput(JobTest):
    def setUp(self):
        super().setUp()
        write_table("rows.h5", {"x": np.zeros(ROWS)})
        with h5py.File("sidecar.h5", "w") as sidecar:
            sidecar["x"] = h5py.ExternalLink("rows.h5", "x")
        write_table("part.h5", {"x": np.arange(9.0), "y": np.arange(9.0) % 4})
        job("job.stages=linear input.target=y output.file=model.h5")

    def hold_at_last_read(self, arguments):
        """On a busy machine reads wait, and so grow larger and fewer: a count may not hold."""
        for _ in range(20):
            whole = start(arguments)
            log = whole.communicate()[1]
            self.assertEqual(whole.returncode, 0, log)
            os.remove("out.h5")
            reads = len(Path("trace").read_text().splitlines())

            held = start(arguments, FAULT="STOP", FAULT_AT=str(reads))
            event = os.waitid(os.P_PID, held.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            if event.si_code == os.CLD_STOPPED:
                return held
            held.communicate()
            os.remove("out.h5")
        self.fail("the command never makes as many reads twice")

    def assert_refused_if_overwritten(self, *arguments):
        """The command writes out.h5. The input changes just before its last read."""
        fill(0)
        held = self.hold_at_last_read(arguments)
        fill(1)
        held.send_signal(signal.SIGCONT)
        log = held.communicate()[1]
        self.assertEqual(held.returncode, 2, log)
        self.assert_refused(log, "changed while the job ran")
        self.assertFalse(Path("out.h5").exists())

    def test_every_command_that_reads_rows_looks_again(self):
        for files in "rows.h5", "sidecar.h5":
            settings = ["job.ini", "--set", f"input.files={files}", "--set", "output.file=out.h5"]
            for command, stages in ("run", "stats"), ("run", "quantiles"), ("update", "stats"):
                with self.subTest(files=files, command=command, stages=stages):
                    self.assert_refused_if_overwritten(command, *settings, "--set",
                                                       f"job.stages={stages}")
            self.assert_refused_if_overwritten("predict", "model.h5", files, "-o", "out.h5")

    def test_checkpoints_hold_nothing_of_the_changed_rows(self):
        settings = "job.stages=stats input.files=rows.h5 output.file=out.h5 checkpoint.interval=0"
        self.assert_refused_if_overwritten(
            "run", "job.ini", *(word for each in settings.split() for word in ("--set", each)))
        self.assert_refused(job(settings, status=2), "the rows of rows.h5 have changed")
        fill(0)
        self.assertIn("resuming from", job(settings))
        self.assertEqual(read("out.h5")["stats/max"], [0])


if __name__ == "__main__":
    unittest.main()
