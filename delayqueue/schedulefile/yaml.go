package schedulefile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The tags that YAML gives to the kinds of values.
const (
	tagNull   = "!!null"
	tagBool   = "!!bool"
	tagInt    = "!!int"
	tagFloat  = "!!float"
	tagString = "!!str"
	tagMerge  = "!!merge"
)

var knownTags = []string{tagNull, tagBool, tagInt, tagFloat, tagString, tagMerge, "!!timestamp", "!!map", "!!seq"}

// maxExpandedBytes bounds a file with its aliases written out. A few lines of
// aliases to aliases could otherwise stand for terabytes.
const maxExpandedBytes = 2 * maxBytes

// parseYAML returns the file's one document, with each alias replaced by what it
// stands for. It returns nil if the file has no content.
func parseYAML(text string) (root *yaml.Node, err error) {
	loader, err := yaml.NewLoader(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	for {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			return root, (&expansion{sizes: map[*yaml.Node]int{}}).expand(root)
		case err != nil:
			return nil, explainYAML(text, err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, errorAt(document.Line, "a second YAML document starts here; join the lists, or give each set a file of its own")
		default:
			root = document.Content[0]
		}
	}
}

// explainYAML gives a syntax error its line, and names the remedy for the usual slips.
func explainYAML(text string, err error) error {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	if e.Mark.Line == 0 { // a control character, of which only the offset is known
		return errorAt(1+strings.Count(text[:min(e.Mark.Index, len(text))], "\n"), "bad YAML: %s", e.Message)
	}
	// The scanner may notice a mistake many lines after the start of the word that has it.
	at := e.Mark
	if e.Stage == yaml.ScannerStage && e.ContextMark.Line > 0 {
		at = e.ContextMark
	}
	before, _, hasNoBreak := strings.Cut(text, ":\u00a0")
	noBreakLine := 1 + strings.Count(before, "\n")
	switch char := charAt(text, at); {
	case charAt(text, e.Mark) == '\t':
		return errorAt(e.Mark.Line, "bad YAML: indent with spaces, not with tabs")
	case char == '%' && at.Column == 1:
		return errorAt(at.Line, "bad YAML: %.200s; remove this line", e.Message)
	case e.Stage == yaml.ScannerStage && (char == '*' || char == '@'):
		return errorAt(at.Line, `bad YAML: a value that starts with %c must be in quotes, as in expr: "*/5 * * * *" or expr: "@daily"; `+
			"if it is, look above for a quote that is not closed", char)
	case e.Stage == yaml.ScannerStage && (char == '`' || char == '%'):
		return errorAt(at.Line, "bad YAML: nothing can start with %c; remove it, or put the value in quotes", char)
	case hasNoBreak && (noBreakLine == at.Line || noBreakLine == at.Line-1):
		return errorAt(noBreakLine, "bad YAML: a no-break space follows a colon; type a plain space")
	case e.Stage == yaml.ComposerStage: // an alias with no anchor
		return errorAt(at.Line, "bad YAML: %s; put the anchor above its use, or the value in quotes", describe(e, at))
	default:
		return errorAt(at.Line, "bad YAML: %s; check the indentation and the quotes", describe(e, at))
	}
}

// describe gives the library's words for an error that is reported at a mark.
func describe(e *yaml.LoadError, at yaml.Mark) string {
	text := strings.TrimSpace(fmt.Sprintf("%.200s %s", e.Message, e.ContextMsg))
	if start := e.ContextMark.Line; start > 0 && start != at.Line {
		return fmt.Sprintf("%s that starts on line %d", text, start)
	}
	return text
}

// charAt returns the character at a mark, or 0.
func charAt(text string, at yaml.Mark) rune {
	number := 0
	for line := range strings.Lines(text) {
		if number++; number != at.Line {
			continue
		}
		if chars := []rune(line); at.Column >= 1 && at.Column <= len(chars) {
			return chars[at.Column-1]
		}
	}
	return 0
}

// expansion replaces aliases, and measures the result without writing it out.
type expansion struct {
	total int
	// sizes has each anchored node that has been walked to its end.
	sizes map[*yaml.Node]int
}

func (x *expansion) expand(n *yaml.Node) error {
	const bytesForNode = 4
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains(knownTags, n.Tag) {
		return errorAt(n.Line, "the YAML tag %.40q means nothing here; put text that starts with ! in quotes, and give bytes as payload_base64", n.Tag)
	}
	before := x.total
	x.total += bytesForNode + len(n.Value)
	for i, child := range n.Content {
		if child.Kind != yaml.AliasNode {
			if err := x.expand(child); err != nil {
				return err
			}
			continue
		}
		size, whole := x.sizes[child.Alias]
		if !whole {
			return errorAt(child.Line, "the alias *%.40s is inside the value that it stands for; remove it", child.Value)
		}
		if x.total += size; x.total > maxExpandedBytes {
			return errorAt(child.Line, "with its aliases written out, the file is over the limit of %d MiB; use fewer", maxExpandedBytes>>20)
		}
		target := *child.Alias
		target.Line = child.Line
		n.Content[i] = &target
	}
	if n.Anchor != "" {
		x.sizes[n] = x.total - before
	}
	return nil
}
