.PHONY: build test lint demo benchmark

build:
	CGO_ENABLED=0 go build -o bin/ako ./cmd/ako

test:
	.ci/with-torch .ci/with-mcp .ci/with-ray .ci/with-triton .ci/with-llama go test -timeout 30m ./...

lint:
	.ci/golangci-lint run ./...
	.ci/with-torch .ci/python-tool ruff check .
	.ci/with-torch .ci/python-tool ruff format --check .
	.ci/with-torch .ci/python-tool mypy
	.ci/with-torch .ci/python-tool mypy --explicit-package-bases templates/examples

demo: build
	.ci/demo bin/ako

benchmark:
	.ci/with-torch go test -run '^$$' -bench . -v -p 1 -timeout 60m ./...
