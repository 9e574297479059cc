version: "2"
run:
  timeout: 60m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, lll, misspell, nilerr, noctx, nolintlint, unconvert, usetesting]
  settings:
    depguard:
      rules:
        model:
          files: ['**/internal/model/**']
          list-mode: lax
          allow:
            - github.com/tenure/tenure/internal/model
          deny:
            - {pkg: github.com/tenure/tenure/internal/, desc: imports point from cli to model}
        cluster:
          files: ['**/internal/cluster/**']
          list-mode: lax
          allow:
            - github.com/tenure/tenure/internal/model
            - github.com/tenure/tenure/internal/cluster
          deny:
            - {pkg: github.com/tenure/tenure/internal/, desc: imports point from cli to model}
        pure-engine:
          files: ['**/internal/engine/compare/**', '**/internal/engine/decide/**', '**/internal/engine/guard/**']
          list-mode: lax
          allow:
            - github.com/tenure/tenure/internal/model
            - github.com/tenure/tenure/internal/engine/compare
          deny:
            - {pkg: github.com/tenure/tenure/internal/, desc: imports point from cli to model}
        render:
          files: ['**/internal/render/**']
          list-mode: lax
          allow:
            - github.com/tenure/tenure/internal/model
            - github.com/tenure/tenure/internal/render
            - github.com/tenure/tenure/internal/engine/compare
            - github.com/tenure/tenure/internal/engine/guard
          deny:
            - {pkg: github.com/tenure/tenure/internal/, desc: imports point from cli to model}
        source:
          files: ['**/internal/source/**']
          list-mode: lax
          allow:
            - github.com/tenure/tenure/internal/model
            - github.com/tenure/tenure/internal/cluster
            - github.com/tenure/tenure/internal/render
            - github.com/tenure/tenure/internal/source
          deny:
            - {pkg: github.com/tenure/tenure/internal/, desc: imports point from cli to model}
        engine:
          files: ['**/internal/engine/**']
          list-mode: lax
          allow:
            - github.com/tenure/tenure/internal/model
            - github.com/tenure/tenure/internal/cluster
            - github.com/tenure/tenure/internal/engine
          deny:
            - {pkg: github.com/tenure/tenure/internal/, desc: imports point from cli to model}
        controller:
          files: ['**/internal/controller/**']
          list-mode: lax
          deny:
            - {pkg: github.com/tenure/tenure/internal/operator, desc: imports point from cli to model}
            - {pkg: github.com/tenure/tenure/internal/cli, desc: imports point from cli to model}
        syncer:
          files: ['**/internal/syncer/**']
          list-mode: lax
          deny:
            - {pkg: github.com/tenure/tenure/internal/operator, desc: imports point from cli to model}
            - {pkg: github.com/tenure/tenure/internal/cli, desc: imports point from cli to model}
        operator:
          files: ['**/internal/operator/**']
          list-mode: lax
          deny:
            - {pkg: github.com/tenure/tenure/internal/cli, desc: imports point from cli to model}
        pure:
          files: ['**/internal/model/**', '**/internal/render/**', '**/internal/engine/compare/**', '**/internal/engine/decide/**', '**/internal/engine/guard/**', '!$test']
          list-mode: lax
          deny:
            - {pkg: net/http, desc: pure code touches no server or file}
            - {pkg: os, desc: pure code touches no server or file}
            - {pkg: k8s.io/client-go/rest, desc: pure code touches no server or file}
            - {pkg: k8s.io/client-go/dynamic, desc: pure code touches no server or file}
    lll:
      line-length: 160
      tab-width: 4
    misspell:
      # Misspelt fields are test input.
      ignore-rules: [polcy]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Messages for status are sentences.
      checks: [all, -ST1005, -QF1008]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A marker cannot be continued on another line.
      - {linters: [lll], source: '^\s*// \+kubebuilder:'}
formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, localmodule]
