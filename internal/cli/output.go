package cli

import (
	stdjson "encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/internal/cli/terminal"
)

// format is the flag -o.
type format struct {
	name    string
	choices []string
}

// addFormatFlag also allows some formats that the command itself writes.
func addFormatFlag(cmd *cobra.Command, own ...string) *format {
	f := &format{choices: append(own, "json", "yaml")}
	cmd.Flags().VarP(f, "output", "o", f.inWords())
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.choices, cobra.ShellCompDirectiveNoFileComp)))
	return f
}

func (f *format) inWords() string {
	return strings.Join(f.choices[:len(f.choices)-1], ", ") + " or yaml"
}
func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "format" }

func (f *format) Set(name string) error {
	if f.name = name; !slices.Contains(f.choices, name) {
		return errors.New("use " + f.inWords())
	}
	return nil
}

// print writes a value in the format, or with none has it print itself.
func (f *format) print(cmd *cobra.Command, value any, forPeople func(*terminal.Printer)) (err error) {
	var text []byte
	switch f.name {
	case "json":
		text, err = stdjson.MarshalIndent(value, "", "  ")
		text = append(text, '\n')
	case "yaml":
		text, err = yaml.Marshal(value)
	default:
		forPeople(terminal.NewPrinter(cmd.OutOrStdout()))
	}
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}
