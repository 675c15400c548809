package wire

// Settings is the JSON of a queue's settings. Stored is the type that says which of them are stored.
type Settings[Stored any] struct {
	Queue       string `json:"queue"`
	MaxAttempts int    `json:"max_attempts" doc:"For a task that has none"`
	Timeout     string `json:"timeout" doc:"For a task that has none"`
	Retention   string `json:"retention" doc:"How long a done or cancelled task can still be read"`
	MaxRetained int    `json:"max_retained" doc:"The most done and cancelled tasks that the queue keeps"`
	Stored      Stored `json:"stored" doc:"Which values the queue has stored. The others are built in"`
	Paused      bool   `json:"paused"`
	Deleting    bool   `json:"deleting" doc:"A delete is under way, or was interrupted"`
}
