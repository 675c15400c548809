package schedulefile

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// JSON has a parser of its own because YAML's refuses some of it, such as "\ud83d\ude00".

// jsonStart tells JSON from YAML in braces, whose keys need no quotes.
var jsonStart = regexp.MustCompile(`^\s*(\[|\{\s*")`)

// withoutComments empties the lines that start with # or //. No string of JSON goes on over
// a line break, so none is changed.
func withoutComments(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if rest := strings.TrimSpace(line); strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "//") {
			line = "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// parseJSON returns the nodes that the same content would have in YAML.
func parseJSON(text string) (*yaml.Node, error) {
	// This also limits the depth, which reading by tokens does not.
	var first json.RawMessage
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&first); err != nil {
		end, cause := len(strings.TrimRight(text, " \t\n")), "the file ends too soon; look for a missing bracket or quote"
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			end, cause = int(syntax.Offset)-1, syntax.Error()+"; check the commas, quotes and brackets"
			if before := strings.TrimRight(text[:end], " \t\n"); strings.HasSuffix(before, ",") && strings.ContainsAny(text[end:end+1], "]}") {
				end, cause = len(before), "a comma follows the last item; remove it"
			}
		}
		return nil, errorAt(1+strings.Count(text[:end], "\n"), "bad JSON: %s", cause)
	}
	p := jsonParser{text: text, tokens: json.NewDecoder(strings.NewReader(text)), line: 1}
	p.tokens.UseNumber()
	root, err := p.value()
	if rest := strings.TrimLeft(text[p.offset:], " \t\n"); err == nil && rest != "" {
		p.advance(len(text) - len(rest))
		return nil, errorAt(p.line, "there is more after the end of the JSON; %s", adviceOnShape)
	}
	return root, err
}

type jsonParser struct {
	text   string
	tokens *json.Decoder
	// offset is the end of the last token, and line is where that is.
	offset, line int
}

// advance moves on to an offset, and returns the text that it passed.
func (p *jsonParser) advance(to int) string {
	passed := p.text[p.offset:to]
	p.offset, p.line = to, p.line+strings.Count(passed, "\n")
	return passed
}

func (p *jsonParser) value() (*yaml.Node, error) {
	token, err := p.tokens.Token()
	if err != nil {
		return nil, err
	}
	written := strings.TrimLeft(p.advance(int(p.tokens.InputOffset())), " \t\n,:")
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: written, Line: p.line}
	switch token := token.(type) {
	case json.Delim:
		return p.collection(token)
	case string:
		n.Tag, n.Style, n.Value = tagString, yaml.DoubleQuotedStyle, token
		if strings.ContainsRune(token, utf8.RuneError) {
			if err := wire.CheckSurrogates([]byte(written)); err != nil {
				return nil, &LineError{Line: n.Line, Err: err}
			}
		}
	case json.Number:
		n.Tag = tagFloat
	case bool:
		n.Tag = tagBool
	default:
		n.Tag = tagNull
	}
	return n, nil
}

func (p *jsonParser) collection(opening json.Delim) (*yaml.Node, error) {
	n := &yaml.Node{Kind: yaml.MappingNode, Line: p.line}
	if opening == '[' {
		n.Kind = yaml.SequenceNode
	}
	for p.tokens.More() {
		child, err := p.value()
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, child)
	}
	_, err := p.tokens.Token()
	p.advance(int(p.tokens.InputOffset()))
	return n, err
}
