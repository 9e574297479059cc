package charts

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

const maxIndexBytes, maxListedVersions = 32 << 20, 3

// search looks for one version in a repository's index.yaml, which takes many times its size to parse.
type search struct {
	Index          []byte
	Chart, Version string
}

type entry struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
}

// SameVersion does not mind a v in front.
func SameVersion(one, other string) bool {
	return strings.TrimPrefix(one, "v") == strings.TrimPrefix(other, "v")
}

func (s search) run() (entry, *model.Fault) {
	var index struct {
		Entries map[string]yaml.Node `yaml:"entries"`
	}
	if yaml.Unmarshal(s.Index, &index) != nil || index.Entries == nil {
		return entry{}, model.Faultf(v1alpha1.ReasonInvalid, "its index.yaml is not that of a chart repository")
	}
	var entries []entry
	if listed, found := index.Entries[s.Chart]; !found || listed.Decode(&entries) != nil || len(entries) == 0 {
		return entry{}, model.Faultf(v1alpha1.ReasonSourceMissing, "the repository has no such chart")
	}
	if i := slices.IndexFunc(entries, func(e entry) bool { return SameVersion(e.Version, s.Version) && len(e.URLs) > 0 }); i >= 0 {
		return entries[i], nil
	}
	var versions []string
	for _, e := range entries[:min(len(entries), maxListedVersions)] {
		versions = append(versions, e.Version)
	}
	return entry{}, model.Faultf(v1alpha1.ReasonSourceMissing, "the repository has no such version; its list begins with %.200s", strings.Join(versions, ", "))
}
