"""A chat endpoint on loopback that replies, and fails, as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def as_reasoning_model(body, content):
    """OpenAI's reasoning models refuse `max_tokens`, and any temperature but 1."""
    if "max_tokens" in body:
        said = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    elif body.get("temperature", 1) != 1:
        said = "Unsupported value: 'temperature' does not support 0 with this model."
    else:
        return content
    return 400, {"error": {"message": said, "type": "invalid_request_error"}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.append(self.headers["Authorization"])
        reply = self.server.reply(body)
        if reply is ConnectionError:
            return
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        reply = reply if isinstance(reply, dict | bytes) else completion(reply)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            for header in self.server.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def chat_server():
    """Set its `reply(body)` to give a content, a whole body, or a status and a body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.keys = [], []
        server.headers = {"Retry-After-Ms": "1"}
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
