"""The servers that serving.py compares gpsserve with.

python serving_peers.py idle PORT        a grpcio handler that does nothing: the ceiling for stock grpcio
python serving_peers.py fit FOLDER       in MLServer's environment: the same model in scikit-learn
"""

import json
import sys
from pathlib import Path


def serve_idle(port: str) -> None:
    from concurrent.futures import ThreadPoolExecutor

    import grpc

    methods = {"ModelInfer": grpc.unary_unary_rpc_method_handler(lambda request, context: b"")}
    handler = grpc.method_handlers_generic_handler("inference.GRPCInferenceService", methods)
    server = grpc.server(ThreadPoolExecutor(2), [handler], options=[("grpc.so_reuseport", 0)])
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


def fit_models(folder: str) -> None:
    """Least squares on gpsserve's own scores recovers its model, so both servers' replies can be checked."""
    import joblib
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    frame = pd.DataFrame(json.loads(Path(folder, "scored.json").read_text()))
    response = frame.pop("RESPONSE")
    numbers, texts = list(frame.select_dtypes("number")), list(frame.select_dtypes(exclude="number"))
    if texts:
        preparation = make_column_transformer(
            (SimpleImputer(strategy="median", add_indicator=True), numbers),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
        )
        models = {"named": make_pipeline(preparation, LinearRegression(tol=1e-12)).fit(frame, response)}
    else:
        models = {
            "named": LinearRegression().fit(frame, response),
            "unnamed": LinearRegression().fit(frame.to_numpy(), response),
        }
    for name, model in models.items():
        Path(folder, name).mkdir()
        joblib.dump(model, Path(folder, name, "model.joblib"))
        parameters = {"uri": "model.joblib", "content_type": "pd" if name == "named" else "np"}
        settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", "parameters": parameters}
        Path(folder, name, "model-settings.json").write_text(json.dumps(settings))


if __name__ == "__main__":
    {"idle": serve_idle, "fit": fit_models}[sys.argv[1]](sys.argv[2])
