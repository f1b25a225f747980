using System;
using UnityEngine;

namespace Framelock
{
    public sealed partial class FramelockRunner
    {
        // Coming back from a hitch or a breakpoint must not skip part of the replay.
        private const float LongestUpdateSeconds = 0.25f;

        // Under a tick at any rate, so that the library never finds itself behind and drops one.
        private static readonly TimeSpan PlaybackSlice = TimeSpan.FromMilliseconds(4);

        /// <summary>How fast a replay runs: 1 is as it was played, and 0 pauses.</summary>
        [Tooltip("How fast a replay runs: 1 is as it was played, and 0 pauses.")]
        [Range(0, 16)]
        public float PlaybackSpeed = 1;

        // The replay's own clock, or null in a live session.
        private TimeSpan? playbackTime;

        /// <summary>Plays a recording through the same events as a match. <see cref="Ended"/> follows its last frame.</summary>
        public void PlayReplay<TInput>(string path) where TInput : unmanaged =>
            BeginReplay<TInput>(config => Session.OpenReplay(path, config));

        /// <summary>Likewise from the bytes of a file, such as a TextAsset's or those of <see cref="Session.GetRecording"/>.</summary>
        public void PlayReplay<TInput>(byte[] replay) where TInput : unmanaged =>
            BeginReplay<TInput>(config => Session.OpenReplayMemory(replay, config));

        private void BeginReplay<TInput>(Func<FramelockConfig, Session> create) where TInput : unmanaged
        {
            Session CreateOnOurClock(FramelockConfig config)
            {
                (config.Clock, config.Pacing) = (ClockKind.Manual, Pacing.Tick);
                return create(config);
            }
            Begin<TInput>(null, CreateOnOurClock, session =>
            {
                playbackTime = TimeSpan.Zero;
                session.SetTime(TimeSpan.Zero);
            });
        }

        private void PlayBack(Session session, TimeSpan now)
        {
            double seconds = Math.Min(Time.unscaledDeltaTime, LongestUpdateSeconds) * PlaybackSpeed;
            TimeSpan until = now + new TimeSpan((long)(seconds * TimeSpan.TicksPerSecond));
            while (now < until && Session == session && !ended)
            {
                now = now + PlaybackSlice < until ? now + PlaybackSlice : until;
                playbackTime = now;
                session.SetTime(now);
                RunDueTicks(session);
            }
        }
    }
}
