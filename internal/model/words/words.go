package words

import (
	"fmt"
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
)

// Count gives a noun its number.
func Count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprint(number, " ", noun)
}

// Subject names an object by those of its parts that it has.
func Subject(kind, namespace, name, cluster string) string {
	subject := strings.TrimSpace(kind + " " + strings.Trim(namespace+"/"+name, "/"))
	if cluster != "" && cluster != v1alpha1.Hub {
		subject = strings.TrimSpace(subject + " on " + cluster)
	}
	return subject
}

// Cut shortens a text to a number of characters.
func Cut(text string, length int) string {
	if short := fmt.Sprintf("%.*s", length, text); short == text {
		return text
	}
	return fmt.Sprintf("%.*s…", length-1, text)
}

// Sentence gives an error's text a full stop, unless it has an ending.
func Sentence(text string) string {
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}

// CutAround shortens two texts so that each still shows where they first differ.
func CutAround(one, other string, length int) (string, string) {
	a, b, same := []rune(one), []rune(other), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if from := min(same-length/4, max(len(a), len(b))-length+1); same > length/2 && max(len(a), len(b)) > length {
		one, other = "…"+string(a[from:]), "…"+string(b[from:])
	}
	return Cut(one, length), Cut(other, length)
}
