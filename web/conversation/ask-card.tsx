import { Button, Group, Paper, Stack, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import type { AskInfo } from '../../src/client/index.js';
import { isForRules } from '../../src/protocol/asks.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { AddLine } from '../parts/add-line.js';
import { Hint } from '../parts/hint.js';
import { RuleTime } from '../parts/rule-time.js';
import { capitalised, fromNow } from '../parts/wording.js';
import { FEW_CHOICES, Picker } from './picker.js';

const FOR_HOSTS: Record<string, string> = {
  yes: 'This request',
  once: 'This rig',
  conversation: 'This conversation',
  always: 'Always',
  no: 'No',
};

export function AskCard({ ask, children }: { ask: AskInfo; children?: ReactNode }): ReactNode {
  const { yard, me, mayChange, isAdmin } = useSession();
  const answer = (text: string | string[]): Promise<AskInfo> => yard.rig(ask.rig).answer(ask.id, text);
  const choose = useChange(answer);
  const mayAnswer = mayChange && (ask.person ?? me.name) === me.name;
  const forHosts = isForRules(ask);
  const [time, setTime] = useState('');
  const timed = (choice: string): string =>
    time && choice !== 'yes' && choice !== 'no' ? `${choice} for ${time}` : choice;
  const picks = ask.several || (ask.choices?.length ?? 0) > FEW_CHOICES;
  const wordsOf = (choice: string): string =>
    ask.topic === 'question' || ask.topic === 'plugin'
      ? choice
      : (forHosts && FOR_HOSTS[choice]) || capitalised(choice);
  return (
    <Paper
      withBorder
      p="sm"
      role="group"
      aria-label="Ask"
      style={{ borderColor: 'var(--mantine-color-orange-4)', overflowWrap: 'anywhere' }}
    >
      <Stack gap={6}>
        {children}
        <Text size="sm" fw={500}>
          {ask.question}
        </Text>
        {ask.reason && <Text size="sm">“{ask.reason}”</Text>}
        {ask.topic === 'request' && ask.allow.length > 0 && (
          <Text size="sm">
            Allow only this request, or add the rule <span className="code">{ask.allow.join(', ')}</span>.
          </Text>
        )}
        <Hint small>
          {describeAuthor(ask.asked_by)} · {fromNow(ask.asked_at)}
          {!mayAnswer && ` · waits for ${ask.person ?? 'a member'}`}
        </Hint>
        {mayAnswer && !ask.choices && (
          <AddLine label="Your answer" placeholder="Your answer" verb="Answer" submit={answer} />
        )}
        {mayAnswer && ask.choices && picks && (
          <Picker choices={ask.choices} several={ask.several ?? false} busy={choose.isPending} answer={choose.mutate} />
        )}
        {mayAnswer && ask.choices && !picks && (
          <Group gap={6}>
            {ask.choices
              .filter((choice) => !forHosts || choice !== 'always' || isAdmin)
              .map((choice) => (
                <Button
                  key={choice}
                  size="compact-sm"
                  fz="xs"
                  variant="default"
                  disabled={choose.isPending}
                  onClick={() => choose.mutate(timed(choice))}
                >
                  {wordsOf(choice)}
                </Button>
              ))}
            {ask.allow.length > 0 && <RuleTime value={time} onChange={setTime} />}
          </Group>
        )}
      </Stack>
    </Paper>
  );
}
