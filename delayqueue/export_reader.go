package delayqueue

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"

	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// maxLineValues keeps a line of tiny values from taking far more memory than its text. Apart
// from its headers, a task or a schedule has about a hundred. The first line has up to six
// for each rule of groups.
const maxLineValues = limit.MaxHeaders + 1024

var errNotExport = errors.New("this is not the first line of an export; a file of new tasks is enqueued, not imported")

// exportReader checks an export's lines, one after another.
type exportReader struct {
	digest       hash.Hash
	tasks        int
	begun, ended bool
}

// readExport passes the first line, and each task's and schedule's, to visit. Only when it returns
// nil is the file known to be whole.
func readExport(ctx context.Context, source *textfile.Source, visit func(exportLine) error) error {
	text, err := source.Text()
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, textfile.MaxRecord)
	r, number := exportReader{digest: sha256.New()}, 1
	for ; lines.Scan(); number++ {
		line, err := r.read(bytes.TrimSpace(lines.Bytes()))
		if err != nil {
			return badLine(number, err)
		}
		if line.Type == "" || line.Type == lineLast {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(line); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return badLine(number, textfile.ErrTooLong)
	case err != nil:
		return err
	case !r.begun:
		return fmt.Errorf("%w: the file is empty", ErrInvalid)
	case !r.ended:
		return fmt.Errorf("%w: the file is cut short after line %d; export it again", ErrInvalid, number-1)
	}
	return nil
}

func badLine(number int, cause error) error {
	if errors.Is(cause, ErrNewerFormat) {
		return cause
	}
	return fmt.Errorf("%w: line %d: %s", ErrInvalid, number, limit.Reason(cause))
}

func (r *exportReader) read(text []byte) (line exportLine, err error) {
	switch {
	case len(text) == 0:
		return line, nil
	case !textfile.IsText(text):
		return line, textfile.ErrNotText
	case r.ended:
		return line, errors.New("there is more after the export's last line; import one export at a time")
	}
	defer r.digest.Write(text)
	if wire.Count(text) > maxLineValues {
		err = fmt.Errorf("it is over the limit of %d JSON values", maxLineValues)
	} else {
		err = json.Unmarshal(text, &line)
	}
	if err != nil {
		err = fmt.Errorf("the line is damaged or cut short (%w); export the file again", err)
	}
	switch {
	case !r.begun:
		r.begun = true
		return line, cmp.Or(line.checkFirst(), err, line.checkGroupRules(), line.checkScheduleSets(), checkDefaults(line.Defaults))
	case err != nil:
		return line, err
	case line.Type == lineTask:
		r.tasks++
		return line, line.checkTask()
	case line.Type == lineSchedule || line.Type == lineExtended:
		line.Type = lineSchedule
		_, err := line.definition()
		return line, err
	case line.Type == lineLast:
		r.ended = true
		return line, r.checkLast(line)
	default:
		return line, fmt.Errorf("a line of type %.40q does not belong here; export the file again", line.Type)
	}
}

func (l exportLine) checkFirst() error {
	switch {
	case l.Type != lineFirst || l.Version < 1:
		return errNotExport
	case l.Version > exportVersion:
		return fmt.Errorf("%w: the export is of version %d, and this release reads up to %d; upgrade delayq", ErrNewerFormat, l.Version, exportVersion)
	}
	return nil
}

func (r *exportReader) checkLast(line exportLine) error {
	switch {
	case line.Tasks != nil && *line.Tasks != r.tasks:
		return fmt.Errorf("the file has %d tasks, and was written with %d; export it again", r.tasks, *line.Tasks)
	case line.SHA256 != hex.EncodeToString(r.digest.Sum(nil)):
		return errors.New("the checksum shows that the file was edited or damaged; use the original, or export it again")
	}
	return nil
}
