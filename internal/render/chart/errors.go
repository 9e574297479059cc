package chart

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// place is a file of a chart, with its line and column if they are known.
var place = regexp.MustCompile(`[-\w.]+(/charts/[-\w.]+)*/(templates|crds)/[-\w./]+\w(:\d+){0,2}`)

// explain hides the values in what Helm says, and keeps the names of files readable.
func explain(err error, hidden model.Hidden) *model.Fault {
	if fault, isPlain := errors.AsType[*model.Fault](err); isPlain {
		return fault
	}
	text := err.Error()
	redacted := hidden.Redact(text)
	// A value such as "service" also occurs in a file's name.
	first := place.FindString(text)
	isValue := slices.ContainsFunc(hidden, func(value string) bool { return strings.Contains(value, first) })
	if !isValue && !strings.Contains(redacted, first) {
		redacted = first + ": " + redacted
	}
	return &model.Fault{Reason: v1alpha1.ReasonInvalid, Message: strings.Join(strings.Fields(redacted), " ")}
}
