"""Runs a job across hosts that are network namespaces, and reads their interfaces' counters."""
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack

from .. import markdown
from ..commands import require
from .jobs import FEATURES, Run, Runner

ROWS, DEPTH, ROUNDS = 1 << 18, 9, 4
MOST_HOSTS = 254

# Neither MPICH nor UCX may take the short cut through shared memory.
ONLY_TCP = ["MPIR_CVAR_NOLOCAL=1", "UCX_TLS=tcp,self", "UCX_NET_DEVICES=eth0"]
# Takes a host name, for the command after it alone.
RENAME = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"']


def create_hosts(runner: Runner, count: int, cleanup: ExitStack) -> list[str]:
    """The switch has a namespace too, so the machine's own network is never touched, and deleting
    the namespaces deletes everything."""
    def ip(namespace: str, command: str) -> None:
        runner.call("ip", "-netns", namespace, *command.split())

    switch, *hosts = (f"shardfit-{os.getpid()}-{name}" for name in ("switch", *range(count)))
    for namespace in (switch, *hosts):
        runner.call("ip", "netns", "add", namespace)
        cleanup.callback(runner.call, "ip", "netns", "delete", namespace)
    ip(switch, "link add name switch up type bridge")
    for index, host in enumerate(hosts):
        ip(switch, f"link add port{index} up master switch type veth peer name eth0 netns {host}")
        ip(host, f"address add 192.0.2.{index + 1}/24 dev eth0")
        ip(host, "link set eth0 up")
        ip(host, "link set lo up")
    return hosts


def read_counters(runner: Runner, host: str) -> tuple[int, int]:
    """Bytes received and sent."""
    link, = json.loads(runner.call("ip", "-netns", host, "-json", "-stats", "link", "show", "eth0"))
    return link["stats64"]["rx"]["bytes"], link["stats64"]["tx"]["bytes"]


def run_across(runner: Runner, count: int, rounds: int) -> tuple[Run, list[tuple[int, int]]]:
    with ExitStack() as cleanup:
        hosts = create_hosts(runner, count, cleanup)
        wrappers = [["ip", "netns", "exec", host, *RENAME, host, "env", *ONLY_TCP]
                    for host in hosts]
        run = runner.run(count, ROWS, DEPTH, rounds, wrappers=wrappers)
        counters = [read_counters(runner, host) for host in hosts]
    return run, counters


def report(runner: Runner, count: int) -> Iterator[str]:
    """A job with one round is taken from one with more, which leaves rounds and nothing else."""
    short, short_wire = run_across(runner, count, 1)
    full, full_wire = run_across(runner, count, 1 + ROUNDS)
    yield (f"{count} hosts; {ROWS:,} rows of {FEATURES} features; every stage; depth {DEPTH}. "
           f"MB in the whole job, and in its last {ROUNDS} rounds.\n")
    lines, ratios = [], []
    for host in range(count):
        job = (full.rank_bytes[host], *full_wire[host])
        rounds = [a - b for a, b in zip(job, (short.rank_bytes[host], *short_wire[host]))]
        lines.append([str(host), *(f"{size / 1e6:.2f}" for size in (*job, *rounds))])
        ratios.append(max(rounds[1:]) / rounds[0])
    yield markdown.table(["Host", "Job: recorded", "Received", "Sent", "Rounds: recorded",
                          "Received", "Sent"], lines, text_columns=0)
    require(min(ratios) > 0.5, "the rounds' traffic crossed each host's interface")
    runner.require_same_results(full, runner.run(1, ROWS, DEPTH, 1 + ROUNDS))
    yield (f"\nIn the rounds, an interface's busier direction carried {min(ratios):.2f} to "
           f"{max(ratios):.2f} times the recorded bytes. h5diff finds the results of one rank.")
