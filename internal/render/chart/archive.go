package chart

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// The limits of a chart: its archive, and the text that its templates yield.
const (
	MaxArchiveBytes = 8 << 20
	MaxYieldBytes   = 32 << 20
)

// ErrTooLarge is for an archive.
var ErrTooLarge = fmt.Errorf("its archive is larger than the limit of %d MiB", MaxArchiveBytes>>20)

// Identity is what a chart says that it is.
type Identity struct{ Name, Version string }

// Open checks that an archive holds a chart that can be installed.
func Open(archive []byte) (Identity, error) {
	loaded, err := load(archive)
	if err != nil {
		return Identity{}, err
	}
	return Identity{loaded.Name(), loaded.Metadata.Version}, nil
}

func load(archive []byte) (*helm.Chart, error) {
	if len(archive) > MaxArchiveBytes {
		return nil, ErrTooLarge
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("its archive is refused: %w", err)
	}
	if loaded.Metadata.Type == "library" {
		return nil, errors.New("it is a library, which only other charts can use")
	}
	for _, needed := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(present *helm.Chart) bool { return present.Name() == needed.Name }) {
			return nil, fmt.Errorf("its Chart.yaml names the dependency %s, which is not in charts/; run helm dependency build", needed.Name)
		}
	}
	return loaded, nil
}
