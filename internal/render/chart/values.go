package chart

import (
	"bytes"
	"errors"
	"regexp"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

var lineOfError = regexp.MustCompile(`line \d+`)

// ParseValues reads a file of values as Helm does. An error quotes none of it.
func ParseValues(text []byte) (map[string]any, error) {
	values, err := loader.LoadValues(bytes.NewReader(text))
	if err == nil {
		return values, nil
	}
	if line := lineOfError.FindString(err.Error()); line != "" {
		return nil, errors.New("it is not valid YAML, at " + line)
	}
	return nil, errors.New("it is not a YAML map of values")
}

// MergeValues changes neither. Maps are merged, and anything else is replaced.
func MergeValues(under, over map[string]any) map[string]any { return loader.MergeMaps(under, over) }
