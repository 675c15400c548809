package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/when"
)

const expressionHelp = `An expression has five fields (minute, hour, day of month, month, day of week), or six
with seconds first, or is a word such as @daily or '@every 90s'. One that restricts the
hour or the day needs a zone, from --zone or a CRON_TZ= prefix. If it was written
for a crontab, robfig/cron, Quartz or AWS, name that with --dialect.`

func addExpressionFlags(cmd *cobra.Command, zone *string, dialect *cron.Dialect) {
	cmd.Flags().Var(parse.Into((*string)(dialect), parse.NonEmpty), "dialect",
		"the `SYSTEM` that the expression was written for: vixie, robfig, quartz or aws (default delayq's own)")
	cmd.Flags().Var(parse.Into(zone, parse.NonEmpty), "zone", "the `ZONE` whose clocks the expression follows, such as Europe/Berlin or UTC")
}

func newScheduleNext(a *app) *cobra.Command {
	var zone, from string
	var dialect cron.Dialect
	count := 5
	cmd := &cobra.Command{
		Use:   "next EXPR",
		Short: "Print an expression's next ticks, without a store",
		Long:  "Print an expression's next ticks in UTC, one a line. No store is needed.\n\n" + expressionHelp,
		Example: `  delayq schedule next '0 9 L * *' --zone Asia/Shanghai
  delayq schedule next '30 2 * * *' --zone Europe/Berlin --from 2030-03-30 --count 3
  delayq schedule next '0 0 9 ? * 2-6' --zone UTC --dialect quartz`,
		Args: arguments(1, 1, "one expression in quotes"),
		RunE: func(cmd *cobra.Command, args []string) error {
			expr, err := cron.ParseDialect(args[0], zone, dialect)
			if err != nil {
				return err
			}
			after := time.Now()
			if from != "" {
				if after, err = when.Time(from, expr.Zone()); err != nil {
					return failure.Invalid("--from %q: %w", from, err)
				}
			}
			stderr.Warn(cmd, expr.Warning())
			return a.printTicks(cmd, expr, after, count)
		},
	}
	addExpressionFlags(cmd, &zone, &dialect)
	cmd.Flags().Var(parse.Into(&from, parse.NonEmpty), "from", "start after a `TIME`, by default in the expression's zone (default now)")
	cmd.Flags().Var(parse.Into(&count, parse.PositiveInt), "count", "print `N` ticks (default 5)")
	return cmd
}

// comingTick is what schedule next prints.
type comingTick struct {
	Time time.Time `json:"time"`
}

func (a *app) printTicks(cmd *cobra.Command, expr *cron.Expr, after time.Time, count int) error {
	p := a.printer(cmd)
	for range count {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		tick := expr.Next(after).UTC()
		if tick.IsZero() {
			stderr.Note(cmd, "No tick is left after %s.", after.UTC().Format(time.RFC3339))
			break
		}
		if err := p.Print(comingTick{tick}, output.Row{tick.Format(time.RFC3339Nano)}); err != nil {
			return err
		}
		after = tick
	}
	return nil
}
