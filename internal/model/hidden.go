package model

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// HiddenMark stands for a value that is not shown.
const HiddenMark = "(hidden)"

// Hidden are secret values, which a chart may have put anywhere.
type Hidden []string

// shortestHidden keeps a value such as "a" from hiding every text that has that letter.
const shortestHidden = 4

// Occur reports whether a text shows one of them.
func (h Hidden) Occur(text string) bool {
	return slices.ContainsFunc(h, func(value string) bool {
		return value == text || len(value) >= shortestHidden && strings.Contains(text, value)
	})
}

// TextsIn returns the texts of an object that show one of them. A Secret has none, since nothing of it is ever shown.
func (h Hidden) TextsIn(kind schema.GroupKind, content map[string]any) []string {
	if len(h) == 0 || kind == builtin.Secret {
		return nil
	}
	return marks.TextsIn(content, h.Occur)
}

// Redact replaces them in a message.
func (h Hidden) Redact(message string) string {
	if len(h) == 0 {
		return message
	}
	var pairs []string
	for _, value := range slices.SortedFunc(slices.Values(h), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(value) >= shortestHidden {
			pairs = append(pairs, value, HiddenMark)
		} else if value != "" {
			pairs = append(pairs, `"`+value+`"`, HiddenMark)
		}
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

// HideLive returns the diffs without what the objects have now.
func HideLive(diffs []v1alpha1.Diff) []v1alpha1.Diff {
	diffs = slices.Clone(diffs)
	for i := range diffs {
		if diffs[i].Have != nil {
			diffs[i].Have = new(HiddenMark)
		}
	}
	return diffs
}
