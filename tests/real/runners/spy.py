"""Runs a command with made-up accounts on a local server, and lists its requests in a file."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

requests = []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        requests.append(self.path)
        self.send_error(401)

    do_GET = do_POST


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    account = {"BRAINTRUST_API_KEY": "made-up", "BRAINTRUST_NUM_RETRIES": "0"}
    account |= {"BRAINTRUST_APP_URL": url, "BRAINTRUST_API_URL": url}
    account |= {"LANGSMITH_API_KEY": "made-up", "LANGSMITH_ENDPOINT": url}
    account |= {"LANGFUSE_PUBLIC_KEY": "made-up", "LANGFUSE_SECRET_KEY": "made-up"}
    account |= {"LANGFUSE_BASE_URL": url}
    done = subprocess.run(sys.argv[2:], env=os.environ | account, check=False)
    Path(sys.argv[1]).write_text("\n".join(requests))
    sys.exit(done.returncode)
