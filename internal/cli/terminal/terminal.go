package terminal

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	udiff "github.com/aymanbagabas/go-udiff"
	"github.com/fatih/color"
	"golang.org/x/term"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/api/v1alpha1"
)

// Style is how a line looks.
type Style = color.Attribute

// The styles.
const (
	Plain  = color.Reset
	Bold   = color.Bold
	Faint  = color.Faint
	Red    = color.FgRed
	Green  = color.FgGreen
	Yellow = color.FgYellow
	Cyan   = color.FgCyan
)

// Is reports whether a stream is a terminal.
func Is(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// Printer writes lines, in colour only on a terminal.
type Printer struct {
	out      io.Writer
	coloured bool
}

// NewPrinter heeds NO_COLOR.
func NewPrinter(out io.Writer) *Printer { return &Printer{out, Is(out) && !color.NoColor} }

// Line prints one line.
func (p *Printer) Line(indent string, style Style, text string) {
	if text = Clean(text); p.coloured && style != Plain {
		text = color.New(style).Sprint(text)
	}
	fmt.Fprintln(p.out, indent+text)
}

// Table prints aligned rows, each in its own style.
func (p *Printer) Table(indent string, rows [][]string, style func(row int) Style) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, Clean(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // A Builder takes everything.
	for row, line := range slices.Collect(strings.Lines(aligned.String())) {
		p.Line(indent, style(row), strings.TrimRight(line, " \n"))
	}
}

// Diffs prints what is there as removed, and what is wanted as added.
func (p *Printer) Diffs(indent string, diffs []v1alpha1.Diff) {
	for _, diff := range diffs {
		have, want := ptr.Deref(diff.Have, ""), ptr.Deref(diff.Want, "")
		if strings.Contains(have+want, "\n") {
			p.Line(indent, Plain, "  "+diff.Path+":")
			p.textDiff(indent, have, want)
			continue
		}
		if diff.Have != nil {
			p.Line(indent, Red, "- "+diff.Path+": "+have)
		}
		if diff.Want != nil {
			p.Line(indent, Green, "+ "+diff.Path+": "+want)
		}
	}
}

func (p *Printer) textDiff(indent, have, want string) {
	// The header is the names of two files and the first hunk's place.
	const headerLines = 3
	lines := slices.Collect(strings.Lines(udiff.Unified("have", "want", have, want)))
	for _, line := range lines[min(headerLines, len(lines)):] {
		if line[0] == '@' {
			line = " …"
		}
		p.Line(indent, map[byte]Style{'-': Red, '+': Green, '\\': Faint}[line[0]], line[:1]+"   "+strings.TrimSuffix(line[1:], "\n"))
	}
}

// Clean spells out the characters that a terminal would act on.
func Clean(text string) string {
	var clean strings.Builder
	for _, character := range text {
		if unicode.IsControl(character) || unicode.Is(unicode.Bidi_Control, character) {
			clean.WriteString(strings.Trim(strconv.QuoteRune(character), "'"))
		} else {
			clean.WriteRune(character)
		}
	}
	return clean.String()
}

// BoldHeader styles a table that needs no colour.
func BoldHeader(row int) Style {
	if row == 0 {
		return Bold
	}
	return Plain
}
