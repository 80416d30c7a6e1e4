"""Time generated C and Java beside m2cgen's code for the same numeric model, which is a bare dot product.

Each side scores the same complete records, one call a record, from a host in another source file.
It needs cc and a JDK. Run it with the project's Python: python benchmarks/generated_code.py
"""

import json
import math
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from translate_peer import numeric_model, peer_python

from gpsserve.model.model import Model
from gpsserve.translate.translate import translate

SIZES = (3, 13, 100, 500)  # m2cgen overflows Python's stack near 1,000
RECORDS = 1_000
VALUES_A_ROUND = 20_000_000
ROUNDS = 30

EXPORT = """
import json, sys, m2cgen, numpy
from sklearn.linear_model import LinearRegression
sys.setrecursionlimit(10_000)
model = LinearRegression()
model.intercept_, model.coef_ = (numpy.array(item) for item in json.load(sys.stdin))
print(json.dumps([m2cgen.export_to_c(model), m2cgen.export_to_java(model, class_name="Peer")]))
"""

# Each host prints, for our side and then the peer's, the best nanoseconds a record and the sum of the scores.
C_HOST = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include "model.h"
double score(double *input);
static model_record records[RECORDS];
static double rows[RECORDS][SIZE], scores[RECORDS];

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return 1e9 * t.tv_sec + t.tv_nsec;
}

int main(void) {
    double best[2] = {1e99, 1e99}, sums[2];
    for (int i = 0; i < RECORDS; i++) for (int j = 0; j < SIZE; j++) rows[i][j] = rand() / (double)RAND_MAX;
    memcpy(records, rows, sizeof rows);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int side = round % 2;
        double start = now();
        for (int pass = 0; pass < PASSES; pass++) {
            if (side) for (int i = 0; i < RECORDS; i++) scores[i] = score(rows[i]);
            else for (int i = 0; i < RECORDS; i++) scores[i] = model_score(&records[i]).response;
        }
        double each = (now() - start) / PASSES / RECORDS;
        if (each < best[side]) best[side] = each;
        sums[side] = 0;
        for (int i = 0; i < RECORDS; i++) sums[side] += scores[i];
    }
    printf("%g %.17g %g %.17g", best[0], sums[0], best[1], sums[1]);
}
"""

JAVA_HOST = """
public class Host {
    static Model.Input[] inputs = new Model.Input[RECORDS];
    static double[][] rows = new double[RECORDS][SIZE];
    static double[] scores = new double[RECORDS];

    static void ours() { for (int i = 0; i < RECORDS; i++) scores[i] = Model.score(inputs[i]).response; }
    static void peer() { for (int i = 0; i < RECORDS; i++) scores[i] = Peer.score(rows[i]); }

    public static void main(String[] arguments) throws Exception {
        java.lang.reflect.Field[] fields = new java.lang.reflect.Field[SIZE];
        for (int j = 0; j < SIZE; j++) fields[j] = Model.Input.class.getField("x" + j);
        for (int i = 0; i < RECORDS; i++) inputs[i] = new Model.Input();
        for (int i = 0; i < RECORDS; i++)
            for (int j = 0; j < SIZE; j++) fields[j].setDouble(inputs[i], rows[i][j] = Math.random());
        double[] best = {1e99, 1e99}, sums = new double[2];
        for (int round = 0; round < 2 * ROUNDS; round++) {
            int side = round % 2;
            long start = System.nanoTime();
            for (int pass = 0; pass < PASSES; pass++) { if (side == 0) ours(); else peer(); }
            best[side] = Math.min(best[side], (System.nanoTime() - start) / (double) PASSES / RECORDS);
            sums[side] = java.util.Arrays.stream(scores).sum();
        }
        System.out.print(best[0] + " " + sums[0] + " " + best[1] + " " + sums[1]);
    }
}
"""


def run(command: list[str | Path], folder: Path, given: str = "") -> str:
    return subprocess.run(
        command, cwd=folder, input=given, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def sized(host: str, size: int) -> str:
    numbers = {
        "RECORDS": RECORDS,
        "SIZE": size,
        "ROUNDS": ROUNDS,
        "PASSES": VALUES_A_ROUND // (RECORDS * size),
    }
    for name, number in numbers.items():
        host = host.replace(name, str(number))
    return host


def compare(model: Model, folder: Path) -> None:
    size = len(model.terms)
    exported = run([peer_python(), "-c", EXPORT], folder, json.dumps([model.constant, model.coefficients]))
    files = dict(zip(["peer.c", "Peer.java"], json.loads(exported), strict=True)) | {
        "model.c": translate(model, "c"),
        "model.h": translate(model, "c", header=True),
        "Model.java": translate(model, "java"),
        "host.c": sized(C_HOST, size),
        "Host.java": sized(JAVA_HOST, size),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    run(["cc", "-O2", "host.c", "model.c", "peer.c", "-o", "host", "-lm"], folder)
    run(["javac", "-J-Xss64m", "Host.java", "Model.java", "Peer.java"], folder)
    for language, command in {"C": [folder / "host"], "Java": ["java", "-cp", ".", "Host"]}.items():
        ours, our_sum, peer, peer_sum = map(float, run(command, folder).split())
        if not math.isclose(our_sum, peer_sum, rel_tol=1e-9):
            raise SystemExit(f"The two sides disagree in {language}: {our_sum} and {peer_sum}.")
        print(f"{size:>5}  {language:<8}{ours:10.1f}{peer:10.1f}{ours / peer:7.2f}x", flush=True)


if __name__ == "__main__":
    print("Nanoseconds a record\nTerms  Language  gpsserve    m2cgen   Ratio")
    for count in SIZES:
        with TemporaryDirectory() as name:
            compare(numeric_model(count), Path(name))
