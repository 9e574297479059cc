VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
KUBERNETES := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' sandbox/go.mod)
CONTROLLER_GEN_VERSION := v0.22.0
COMPAT_VERSIONS ?= 1.30.3 1.34.3
# These differ from the others only in what they do with admission policies and CRDs.
BUNDLE_VERSIONS ?= 1.31.4 1.33.4
GO_TEST_FLAGS ?=
# Of the tests that start clusters of their own, those that the old servers run.
COMPAT_PRIVATE ?= .
SOAK_ROUNDS ?= 200
SOAK_SEED ?= 1
FUZZ_TIME ?= 5m
# The test node's kubelet, scheduler and proxy are this release's.
NODE_VERSION := 1.34.3
RELEASE := $(shell awk '$$1 == "appVersion:" {print $$2}' charts/tenure/Chart.yaml)
IMAGE_REPOSITORY ?= localhost/tenure
ARCH ?= $(shell go env GOARCH)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
METRICS_SERVER := v0.8.1
HELM := bin/helm/bin/helm

export CGO_ENABLED ?= 0
# Every target compiles with the same flags, so that all share Go's build cache.
export GOFLAGS := -trimpath -gcflags=all=-dwarf=false
# The API servers of the tests spend less time collecting garbage.
test test-race test-compat test-charts soak: export GOGC ?= 300
export TENURE_BIN := $(CURDIR)/bin

LDFLAGS = -s -w -X github.com/tenure/tenure/internal/cli.version=$(VERSION)
# Clients parse the server's version, so the embedded programs must know theirs.
SANDBOX_LDFLAGS := -s -w $(foreach package,k8s.io/component-base/version k8s.io/client-go/pkg/version, \
	-X $(package).gitVersion=$(KUBERNETES) -X $(package).gitMajor=1 -X $(package).gitMinor=$(word 2,$(subst ., ,$(KUBERNETES))))

.PHONY: build demo up install image release test test-unit test-race test-compat test-node test-ui test-tools test-charts real-charts soak fuzz bench bench-node generate check-generated lint vet clean bin/tenure bin/tenure-race

build: bin/tenure bin/tenure-sandbox

bin/tenure:
	@sh hack/working.sh "Building tenure" go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/tenure

bin/tenure-sandbox: sandbox/go.mod $(shell find sandbox -name '*.go')
	@echo "The sandbox holds Kubernetes $(KUBERNETES). Its first build takes several minutes; later ones take seconds."
	@cd sandbox && sh ../hack/working.sh "Building the sandbox" go build -ldflags '$(SANDBOX_LDFLAGS)' -o ../$@ .

demo up: build
	@go build -o bin/demo ./hack/demo
	@exec bin/demo $@

install:
	go install -ldflags '$(LDFLAGS)' ./cmd/tenure
	cd "$$(dirname "$$(go list -f '{{.Target}}' ./cmd/tenure)")" && ln -sf tenure kubectl-tenure

# The folder names the platform, as in bin/linux/arm64/.
cross-build = GOOS=$(word 1,$(subst /, ,$1)) GOARCH=$(word 2,$(subst /, ,$1)) go build -buildvcs=false -ldflags '$(LDFLAGS)' -o bin/$1/ ./cmd/tenure

image:
	$(call cross-build,linux/$(ARCH))
	go run ./hack/release image $(IMAGE_REPOSITORY):$(RELEASE) $(ARCH) bin/linux/$(ARCH)/tenure bin/tenure-image.tar

plain-manifest = { cat deploy/namespace.yaml; $(HELM) template tenure charts/tenure --namespace tenure-system --kube-version 1.30.0 --set image.repository=$1; }

release: VERSION = v$(RELEASE)
release: $(HELM) image
	rm -rf dist && mkdir dist
	$(foreach platform,$(PLATFORMS),$(call cross-build,$(platform)) &&) true
	cp bin/tenure-image.tar dist/tenure-image_$(RELEASE)_$(ARCH).tar
	$(HELM) package charts/tenure --destination dist
	$(call plain-manifest,$(IMAGE_REPOSITORY)) >dist/tenure.yaml
	go run ./hack/release archives $(RELEASE) dist $(PLATFORMS)

$(HELM):
	micromamba create --quiet --yes --prefix $(CURDIR)/bin/helm --channel conda-forge kubernetes-helm=4.2.0

test: build bin/controller-gen
	go test -vet=off -count=1 -timeout 45m $(GO_TEST_FLAGS) ./...

# These need no server.
test-unit:
	go test -vet=off $(GO_TEST_FLAGS) ./api/... ./internal/...

# The tests drive a separate controller process, so that is what the race detector is built into.
bin/tenure-race:
	CGO_ENABLED=1 go build -race $(RACE_BUILD_FLAGS) -o $@ ./cmd/tenure

test-race: bin/tenure-sandbox bin/tenure-race bin/controller-gen
	TENURE_CONTROLLER=$(CURDIR)/bin/tenure-race go test -vet=off -count=1 -timeout 45m $(GO_TEST_FLAGS) ./test/e2e

test-compat: $(COMPAT_VERSIONS:%=test-compat-%) $(BUNDLE_VERSIONS:%=test-compat-%)

$(BUNDLE_VERSIONS:%=test-compat-%): GO_TEST_FLAGS = -run TestBundle

test-compat-%: build bin/controller-gen bin/kubernetes-%/bin/kube-apiserver
	TENURE_SERVER_BINARIES=$(CURDIR)/bin/kubernetes-$*/bin go test -vet=off -count=1 -timeout 45m $(GO_TEST_FLAGS) ./test/e2e -private '$(COMPAT_PRIVATE)'

.PRECIOUS: bin/kubernetes-%/bin/kube-apiserver
bin/kubernetes-%/bin/kube-apiserver:
	micromamba create --quiet --yes --prefix $(CURDIR)/bin/kubernetes-$* --channel conda-forge kubernetes-server=$*

test-node: GO_TEST_FLAGS = -run .
bench-node: GO_TEST_FLAGS = -run '^$$' -bench . -benchtime 1x
test-node: real-charts bin/release-5e1bd19 bin/metrics-server bin/operator bin/etcd-3.5.24 bin/etcd-3.6.5 bin/kubernetes-1.33.4/bin/kube-apiserver
test-node bench-node: build image $(HELM) bin/kubernetes-$(NODE_VERSION)/bin/kube-apiserver
	TENURE_NODE_TESTS=yes TENURE_SERVER_BINARIES=$(CURDIR)/bin/kubernetes-$(NODE_VERSION)/bin go test -vet=off -count=1 -v -timeout 45m $(GO_TEST_FLAGS) ./test/node

# etcd's module has replace directives, so go install refuses it.
bin/etcd-%:
	cd "$$(mktemp -d)" && go mod init etcd && go get go.etcd.io/etcd/server/v3@v$* && go build -ldflags '-s -w' -o $(CURDIR)/$@ go.etcd.io/etcd/server/v3

bin/release-%:
	cd "$$(mktemp -d)" && git -C $(CURDIR) archive $* | tar -x && go build -buildvcs=false -o $(CURDIR)/$@ ./cmd/tenure

# An operator with webhooks, for virtual clusters to run.
bin/operator:
	go build -ldflags '-s -w' -o $@ sigs.k8s.io/controller-runtime/examples/builtins

test-ui: build
	TENURE_SCREENSHOTS=$(CURDIR)/bin/screenshots go test -vet=off -count=1 -run TestPage ./test/e2e

# Go modules carry these projects' charts and CRDs.
real-charts:
	cd / && go mod download sigs.k8s.io/metrics-server@$(METRICS_SERVER) sigs.k8s.io/kueue@v0.17.0 github.com/cert-manager/cert-manager@v1.21.3 \
		sigs.k8s.io/cluster-api@v1.14.2 sigs.k8s.io/cluster-inventory-api@v0.2.0 sigs.k8s.io/gateway-api@v1.6.3 github.com/projectcapsule/capsule@v0.14.6

bin/metrics-server:
	GOBIN=$(CURDIR)/bin go install -ldflags '-s -w' sigs.k8s.io/metrics-server/cmd/metrics-server@$(METRICS_SERVER)

test-charts: build real-charts $(HELM) bin/kubernetes-1.30.3/bin/kube-apiserver bin/kubernetes-1.34.3/bin/kube-apiserver
	TENURE_ADD_ONS=yes go test -vet=off -count=1 -timeout 45m -run TestAddOns $(GO_TEST_FLAGS) ./test/e2e

# conda-forge's Prometheus comes without promtool. Debian's is unpacked, since installing it would start a service.
bin/tools/bin/promtool: $(HELM)
	micromamba create --quiet --yes --prefix $(CURDIR)/bin/tools --channel conda-forge argocd-cli=3.4.3 flux=2.8.8
	cd bin/tools && apt-get download --quiet=2 prometheus && dpkg-deb --extract prometheus_*.deb debian && cp debian/usr/bin/prom* ../../$(HELM) bin/

test-tools: build bin/tools/bin/promtool
	TENURE_TOOLS=$(CURDIR)/bin/tools/bin go test -vet=off -count=1 -run TestTools $(GO_TEST_FLAGS) ./test/e2e

fuzz:
	$(foreach target,model/fieldpath/Parse render/expr/Text render/placement/Manifest source/archive/Chunks, \
		go test -vet=off -run '^$$' -fuzz Fuzz$(notdir $(target)) -fuzztime $(FUZZ_TIME) -fuzzminimizetime 1s ./internal/$(dir $(target)) &&) true

soak: build
	go test -vet=off -count=1 -v -timeout 3h -run TestRandomFaults ./test/e2e -soak.rounds $(SOAK_ROUNDS) -soak.seed $(SOAK_SEED)

bench: build real-charts $(HELM)
	go test -vet=off -run '^$$' -bench . -benchtime 1x -timeout 60m $(GO_TEST_FLAGS) ./test/bench

bin/controller-gen:
	GOBIN=$(CURDIR)/bin go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

generate: bin/controller-gen $(HELM)
	bin/controller-gen object crd paths=./api/... output:crd:dir=internal/operator/install/crds
	go run ./hack/crds internal/operator/install/crds/*.yaml
	rm -rf charts/tenure/crds && cp -R internal/operator/install/crds charts/tenure/crds
	$(call plain-manifest,localhost/tenure) >deploy/tenure.yaml
	go run ./hack/reference >docs/api.md

GENERATED := api internal/operator/install/crds charts/tenure/crds deploy docs/api.md

check-generated: generate
	go mod tidy -diff
	cd sandbox && go mod tidy -diff
	@test -z "$$(git status --porcelain $(GENERATED))" || \
		{ git status --short $(GENERATED); echo "Generated files are stale: run make generate and commit."; exit 1; }

vet:
	go vet ./...
	@# Vetting main.go would analyse all of Kubernetes for minutes. The compiler and make lint check its types.
	cd sandbox && go vet ./internal/...

lint:
	golangci-lint run
	cd sandbox && golangci-lint run ./internal/...
	@# The other linters would analyse all of Kubernetes, which main.go imports, for several minutes.
	cd sandbox && golangci-lint run --enable-only errcheck,errorlint,ineffassign,misspell,unconvert .

clean:
	rm -rf bin dist
