package expr

import (
	"errors"
	"regexp"
	"strings"
)

const (
	opening = "$[["
	escaped = "$$[["
	closing = "]]"
)

var errUnclosed = errors.New(`"$[[" is never closed by "]]", or not within the limit of 10000 characters; write "$$[[" for the plain text`)

// celString matches a CEL string literal, in which brackets do not count.
var celString = regexp.MustCompile(`^(?s:[rR]""".*?"""|[rR]'''.*?'''|[rR]"[^"]*"|[rR]'[^']*'|` +
	`"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`)

// Piece is plain text or the source of an expression.
type Piece struct {
	Text         string
	IsExpression bool
}

// MayHold is false for a text that surely has no expression.
func MayHold(text string) bool { return strings.Contains(text, opening) }

// Split cuts a string into plain text and expressions.
func Split(text string) ([]Piece, error) {
	var pieces []Piece
	var plain strings.Builder
	flush := func() {
		if plain.Len() > 0 {
			pieces = append(pieces, Piece{Text: plain.String()})
			plain.Reset()
		}
	}
	for text != "" {
		switch {
		case strings.HasPrefix(text, escaped):
			plain.WriteString(opening)
			text = text[len(escaped):]
		case strings.HasPrefix(text, opening):
			text = text[len(opening):]
			end := endOfExpression(text)
			if end < 0 {
				return nil, errUnclosed
			}
			flush()
			pieces = append(pieces, Piece{Text: strings.TrimSpace(text[:end]), IsExpression: true})
			text = text[end+len(closing):]
		default:
			plain.WriteByte(text[0])
			text = text[1:]
		}
	}
	flush()
	return pieces, nil
}

func endOfExpression(text string) int {
	// CEL counts characters, of up to four bytes.
	text = text[:min(len(text), 4*maxExpressionLength)]
	depth := 0
	for i := 0; i < len(text); i++ {
		switch {
		case depth <= 0 && strings.HasPrefix(text[i:], closing):
			return i
		case text[i] == '[':
			depth++
		case text[i] == ']':
			depth--
		case strings.IndexByte(`rR"'`, text[i]) >= 0:
			length := len(celString.FindString(text[i:]))
			if length == 0 && text[i] != 'r' && text[i] != 'R' {
				return strings.Index(text, closing) // CEL names the string that is not closed.
			}
			i += max(0, length-1)
		}
	}
	return -1
}
