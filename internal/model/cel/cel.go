package cel

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Expr is an expression, or a part of one. The zero value is none.
type Expr struct{ text string }

// code takes an untyped constant, and no variable.
type code string

func (e Expr) String() string { return e.text }

// IsZero is true if there is no expression.
func (e Expr) IsZero() bool { return e.text == "" }

// Compare orders expressions by their text.
func Compare(a, b Expr) int { return strings.Compare(a.text, b.text) }

// The constants.
var True, False = Expr{"true"}, Expr{"false"}

// Code fills in $1 to $9. It adds no parentheses.
func Code(template code, pieces ...Expr) Expr {
	var text strings.Builder
	for rest := string(template); rest != ""; {
		before, after, found := strings.Cut(rest, "$")
		if text.WriteString(before); !found {
			break
		}
		text.WriteString(pieces[after[0]-'1'].text)
		rest = after[1:]
	}
	return Expr{text.String()}
}

// Text is a string literal.
func Text(text string) Expr { return Expr{strconv.QuoteToASCII(text)} }

// Texts is a list of them.
func Texts(texts []string) Expr {
	items := make([]Expr, len(texts))
	for i, text := range texts {
		items[i] = Text(text)
	}
	return List(items...)
}

// Int is an integer literal.
func Int(number int) Expr { return Expr{strconv.Itoa(number)} }

// Bool is true or false.
func Bool(value bool) Expr { return Expr{strconv.FormatBool(value)} }

// List is a list literal.
func List(items ...Expr) Expr { return Code("[$1]", join(", ", items)) }

// All is true if every term is.
func All(terms ...Expr) Expr { return cmp.Or(join(" && ", terms), True) }

// Any is true if some term is.
func Any(terms ...Expr) Expr { return cmp.Or(join(" || ", terms), False) }

// Sum adds numbers, texts or lists.
func Sum(terms ...Expr) Expr { return join(" + ", terms) }

// Group puts parentheses around an expression.
func Group(e Expr) Expr { return Code("($1)", e) }

// Not negates all of an expression.
func Not(e Expr) Expr { return Code("!($1)", e) }

// maxLiteral keeps an expression under a server's limit of 100,000 characters.
const maxLiteral = 60_000

// Maps returns map literals that hold the entries between them, and that each fit an expression.
func Maps(entries map[string]string) (literals []Expr) {
	var pairs []Expr
	size := 0
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		pair := Code("$1: $2", Text(key), Text(entries[key]))
		if pairs, size = append(pairs, pair), size+len(pair.text)+len(", "); size > maxLiteral || i == len(entries)-1 {
			literals, pairs, size = append(literals, Code("{$1}", join(", ", pairs))), nil, 0
		}
	}
	return literals
}

func join(separator string, parts []Expr) Expr {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.text
	}
	return Expr{strings.Join(texts, separator)}
}
