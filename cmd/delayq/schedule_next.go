package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/when"
)

const expressionHelp = `An expression has five fields (minute, hour, day of month, month, day of week), or six
with seconds first, or is a word such as @daily or '@every 90s'. One that restricts the
hour or the day needs a zone, from --zone or a CRON_TZ= prefix.`

func addScheduleZoneFlag(cmd *cobra.Command, zone *string) {
	cmd.Flags().Var(parsed(zone, nonEmpty), "zone", "the `ZONE` whose clocks the expression follows, such as Europe/Berlin or UTC")
}

func newScheduleNext(a *app) *cobra.Command {
	var zone, from string
	count := 5
	cmd := &cobra.Command{
		Use:   "next EXPR",
		Short: "Print an expression's next ticks, without a store",
		Long:  "Print an expression's next ticks in UTC, one a line. No store is needed.\n\n" + expressionHelp,
		Example: `  delayq schedule next '0 9 L * *' --zone Asia/Shanghai
  delayq schedule next '30 2 * * *' --zone Europe/Berlin --from 2030-03-30 --count 3`,
		Args: arguments(1, 1, "one expression in quotes"),
		RunE: func(cmd *cobra.Command, args []string) error {
			expr, err := cron.Parse(args[0], zone)
			if err != nil {
				return invalid("%w", err)
			}
			after := time.Now()
			if from != "" {
				if after, err = when.Time(from, expr.Zone()); err != nil {
					return invalid("--from %q: %w", from, err)
				}
			}
			return printTicks(cmd.Context(), a.printer(cmd), expr, after, count)
		},
	}
	addScheduleZoneFlag(cmd, &zone)
	cmd.Flags().Var(parsed(&from, nonEmpty), "from", "start after a `TIME`, by default in the expression's zone (default now)")
	cmd.Flags().Var(parsed(&count, positiveInt), "count", "print `N` ticks (default 5)")
	return cmd
}

// comingTick is what schedule next prints.
type comingTick struct {
	Time time.Time `json:"time"`
}

func printTicks(ctx context.Context, p *output.Printer, expr *cron.Expr, tick time.Time, count int) error {
	for range count {
		if tick = expr.Next(tick).UTC(); tick.IsZero() || ctx.Err() != nil {
			break
		}
		if err := p.Print(comingTick{tick}, output.Row{tick.Format(time.RFC3339Nano)}); err != nil {
			return err
		}
	}
	return ctx.Err()
}
