package fieldpath

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

const (
	plainName  = `[-_$a-zA-Z0-9]+`
	quotedText = `"(?:[^"\\]|\\.)*"`
	keyPair    = `(` + plainName + `)=(` + quotedText + `|[^\]",]+)`
)

var (
	plainField  = regexp.MustCompile(`^\.(` + plainName + `)`)
	quotedField = regexp.MustCompile(`^\[(` + quotedText + `)\]`)
	keyedItems  = regexp.MustCompile(`^\[` + keyPair + `(?:,` + keyPair + `)*\]`)
	oneKeyPair  = regexp.MustCompile(keyPair)
)

// Parse reads a path such as spec.containers[name=app].image.
func Parse(text string) (Path, error) {
	rest := text
	if !strings.HasPrefix(text, `["`) {
		rest = "." + text
	}
	var path Path
	for rest != "" {
		step, length, err := parseStep(rest)
		if err != nil || length == 0 {
			return nil, fmt.Errorf(`path %q: at character %d, expected .field, ["field"], [key=value] or [*]`,
				text, max(1, len(text)-len(rest)+1))
		}
		path, rest = append(path, step), rest[length:]
	}
	return path, nil
}

// MustParse parses paths that are written in the source code.
func MustParse(texts ...string) []Path {
	paths, err := ParseAll(texts)
	if err != nil {
		panic(err)
	}
	return paths
}

// ParseAll parses each text.
func ParseAll[Text ~string](texts []Text) ([]Path, error) {
	var paths []Path
	for _, text := range texts {
		path, err := Parse(string(text))
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func parseStep(text string) (step Step, length int, err error) {
	if match := plainField.FindStringSubmatch(text); match != nil {
		return Step{Field: match[1]}, len(match[0]), nil
	}
	if match := quotedField.FindStringSubmatch(text); match != nil {
		step.Field, err = unquote(match[1])
		return step, len(match[0]), err
	}
	step.InList = true
	if strings.HasPrefix(text, "[*]") {
		return step, len("[*]"), nil
	}
	selector := keyedItems.FindString(text)
	for _, pair := range oneKeyPair.FindAllStringSubmatch(selector, -1) {
		value, err := unquote(pair[2])
		if err != nil {
			return step, 0, err
		}
		step.Keys = append(step.Keys, Key{pair[1], value})
	}
	return step, len(selector), nil
}

func unquote(text string) (string, error) {
	if !strings.HasPrefix(text, `"`) {
		return text, nil
	}
	var plain string
	err := json.Unmarshal([]byte(text), &plain)
	return plain, err
}
