/** A command that the program ran: its line, how it ended, and its streams. */

import { LongText } from "../common/Text";
import type { CommandFacts } from "../data/types";
import { Facts, Section } from "./Section";

export function CommandParts({ command }: { command: CommandFacts }) {
  const { line, input, stdout, stderr, exit_status, runs_again, ran_again } = command;
  const streams = { Input: input, Stdout: stdout, Stderr: stderr };
  return (
    <>
      <Section title="Command" copy={line}>
        <div class="value">
          <LongText text={line} pictures={false} />
        </div>
        <Facts
          facts={{
            Folder: command.folder && <code>{command.folder}</code>,
            "Exit status": exit_status,
            Printed: stdout === "" && stderr === "" && "nothing",
            "Ran again": ran_again,
            "In a replay": !ran_again && runs_again && `it runs again: ${runs_again}`,
          }}
        />
      </Section>
      {Object.entries(streams).map(
        ([title, text]) =>
          text && (
            <Section title={title} copy={text}>
              <div class="value">
                <LongText text={text} pictures={false} />
              </div>
            </Section>
          ),
      )}
    </>
  );
}
