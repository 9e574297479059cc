package manifests

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// ownText matches where the YAML library quotes the file.
var ownText = regexp.MustCompile("anchor '[^']*'|`[^`]*`|map\\[.*")

// isJSONStream is true for what has no aliases, and is not YAML if it holds several objects.
func isJSONStream(text []byte) bool {
	for decoder := stdjson.NewDecoder(bytes.NewReader(text)); utilyaml.IsJSONBuffer(text); {
		if err := decoder.Decode(&stdjson.RawMessage{}); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
	return false
}

// measure parses a document before it is decoded. That finds what kubectl would silently drop, and counts
// what aliases expand to before anything is expanded.
func (r *Reader) measure(text []byte, line int) error {
	size, err := expandedSize(text)
	if err != nil {
		// Only now is it worth the lines that make the message's number the file's.
		_, placed := expandedSize(append(bytes.Repeat([]byte("\n"), line-1), bytes.TrimPrefix(text, []byte("\ufeff"))...))
		return fmt.Errorf("not valid YAML: %s", ownText.ReplaceAllString(strings.TrimPrefix(cmp.Or(placed, err).Error(), "yaml: "), "(hidden)"))
	}
	if r.expanded += size; r.expanded > MaxBytes {
		return ErrTooLarge
	}
	return nil
}

func expandedSize(text []byte) (int, error) {
	var document, another yamlv3.Node
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	for _, into := range []*yamlv3.Node{&document, &another} {
		if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
	}
	if len(another.Content) > 0 && another.Content[0].Tag != "!!null" {
		return 0, fmt.Errorf("line %d: another document starts; put a line of --- alone before it", another.Line)
	}
	return sizes{}.of(&document)
}

// sizes remembers what each anchor stands for.
type sizes map[*yamlv3.Node]int

func (s sizes) of(node *yamlv3.Node) (int, error) {
	if node.Alias != nil {
		return s[node.Alias], nil
	}
	total, keys := len(node.Value)+1, map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Kind == yamlv3.ScalarNode && child.Tag != "!!merge" {
			if first, repeated := keys[child.Value]; repeated {
				return 0, fmt.Errorf("line %d: mapping key %q already defined at line %d", child.Line, child.Value, first)
			}
			keys[child.Value] = child.Line
		}
		size, err := s.of(child)
		if err != nil {
			return 0, err
		}
		total = min(total+size, MaxBytes+1)
	}
	if node.Anchor != "" {
		s[node] = total
	}
	return total, nil
}
