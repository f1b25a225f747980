using System;
using UnityEngine;

namespace Framelock
{
    /// <summary>Runs the ticks of each Update.</summary>
    internal sealed class Ticker
    {
        private readonly FramelockRunner runner;
        private readonly Session session;
        private readonly FrameFeed feed;
        private readonly Pacing pacing;
        private readonly int catchUpTicks;

        // Null in a live session.
        private readonly ReplayClock replayClock;

        private bool ended;

        internal Ticker(FramelockRunner runner, Session session, FramelockConfig config, ReplayClock replayClock)
        {
            this.runner = runner;
            this.session = session;
            this.replayClock = replayClock;
            feed = new FrameFeed(runner, session, config);
            pacing = config.Pacing;
            catchUpTicks = Math.Max(1, runner.Settings.CatchUpTicks);
        }

        private bool IsOpen => runner.Session == session;

        internal void Update()
        {
            // A session in this state is only searching for games.
            if (session.State == SessionState.Created) return;
            if (replayClock == null) RunTicks(catchUpTicks);
            else PlayBack();
            if (pacing == Pacing.Subframe && IsOpen && session.TimeUntilInput == TimeSpan.Zero) session.PushHeldInput();
        }

        private void RunTicks(int extraTicks)
        {
            int ticks = 0;
            while (IsOpen && session.ShouldTick(ticks, extraTicks) && Tick()) ticks++;
        }

        private void PlayBack()
        {
            // A seek goes on even while the replay's clock is paused.
            int ticks = 0;
            while (ticks < catchUpTicks && IsOpen && session.IsBehind && Tick()) ticks++;
            replayClock.Allow(Time.unscaledDeltaTime, runner.PlaybackSpeed);
            while (IsOpen && !ended && replayClock.TryAdvance()) RunTicks(extraTicks: 0);
        }

        /// <summary>True if it yielded a new frame.</summary>
        private bool Tick()
        {
            session.PushHeldInput();
            session.PollRemoteInput();
            Result result = feed.Advance();
            if (result == Result.Ok)
            {
                // A seek brings a replay back from its end.
                ended = false;
            }
            else if (result == Result.Ended && !ended && IsOpen && session.TryGetEnd(out FramelockEnd end))
            {
                ended = true;
                runner.RaiseEnded(end);
            }
            return result == Result.Ok;
        }
    }
}
