package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
)

// UnknownError stands for a value that is neither absent nor wrong, and may yet come.
type UnknownError struct {
	// WaitsFor is set if an input is not known. Otherwise a live object lacks what Source reads.
	WaitsFor      string
	Place, Source string
}

func (e *UnknownError) Error() string { return "it is not known yet" }

// Unknown returns a value for variables. To CEL it is an error, which spreads to every result that depends on it.
func Unknown(waitsFor string) any { return types.WrapErr(&UnknownError{WaitsFor: waitsFor}) }

// liveRoots are the variables whose fields a server fills in over time.
var liveRoots = []string{"live", "refs"}

// unknownFrom returns nil if an evaluation has ended in a value or in a mistake.
func (e *expression) unknownFrom(value any, err error) *UnknownError {
	if unknown, is := errors.AsType[*UnknownError](err); is {
		return unknown
	}
	// CEL has no types for these errors.
	isMissing := err != nil && slices.ContainsFunc([]string{"no such key", "index "}, func(text string) bool {
		return strings.HasPrefix(errors.Unwrap(err).Error(), text)
	})
	if e.readsLive && (isMissing || err == nil && value == nil) {
		return &UnknownError{Source: e.source}
	}
	return nil
}

func (in *Evaluation) noteUnknown(unknown *UnknownError, place string) any {
	if unknown.Place == "" && unknown.WaitsFor == "" {
		unknown.Place = place
	}
	if in.Unknown == nil {
		in.Unknown = unknown
	}
	return types.WrapErr(unknown)
}

func isUnknown(value any) bool {
	_, is := value.(*types.Err)
	return is
}

// Sketch copies a rendered value, with a mark for each part that is not known.
func Sketch(value any, mark string) any {
	switch typed := value.(type) {
	case *types.Err:
		return mark
	case map[string]any:
		fields := make(map[string]any, len(typed))
		for name, field := range typed {
			fields[name] = Sketch(field, mark)
		}
		return fields
	case []any:
		items := make([]any, len(typed))
		for i, item := range typed {
			items[i] = Sketch(item, mark)
		}
		return items
	}
	return value
}
