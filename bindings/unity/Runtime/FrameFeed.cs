#pragma warning disable CA1001 // Its writer holds nothing but memory.
using System;
using System.IO;

namespace Framelock
{
    /// <summary>
    /// Hands a session's frames to the simulation, and knows how far its confirmed and shown states have come.
    /// </summary>
    internal sealed class FrameFeed
    {
        private const uint NoMatchYet = uint.MaxValue;

        private readonly FramelockRunner runner;
        private readonly Session session;
        private readonly bool predicts;
        private readonly byte[] command = new byte[Constants.MaxCommandSize];

        // Null without snapshots. It is kept, so that a recording's key frames do not allocate.
        private readonly BinaryWriter saved;

        // The next frame to run on the confirmed state, and the next on the shown state.
        private uint unstepped = NoMatchYet, unshown;

        internal FrameFeed(FramelockRunner runner, Session session, FramelockConfig config)
        {
            this.runner = runner;
            this.session = session;
            predicts = config.PredictionFrames > 0;
            if (config.Snapshots) saved = new BinaryWriter(new MemoryStream());
        }

        private bool IsOpen => runner.Session == session;

        /// <summary>Runs one tick's frames. Ok if the game has a new one to draw.</summary>
        internal Result Advance()
        {
            Result result = predicts ? Predict() : Step();
            if (result == Result.NotReady && saved != null && IsOpen) LoadDuringPause();
            return result;
        }

        /// <summary>A joiner or a spectator gets its state during a pause, before its first frame.</summary>
        private void LoadDuringPause()
        {
            byte[] state = session.GetSnapshot();
            if (state == null || !session.TryGetMatchInfo(out FramelockMatchInfo match)) return;
            unstepped = match.Frames;
            runner.RaiseMatchBeginning();
            if (IsOpen) runner.RaiseLoadingState(new BinaryReader(new MemoryStream(state, writable: false)));
        }

        private Result Step()
        {
            Result result = session.StepFrame(out uint frame);
            if (result == Result.Ok)
            {
                if (!predicts) TryReplaceConfirmedState(frame, frame);
                unstepped = frame + 1;
                for (int index = 0; IsOpen && session.TryGetFrameCommand(index, command, out int player, out int size); index++)
                    runner.RaiseCommandReceived(player, command.AsSpan(0, size));
                if (IsOpen) runner.RaiseFrameStepped(frame);
            }
            // Even with no frame: a joiner may be waiting for the state during a pause.
            if (saved != null && IsOpen && session.WantsSnapshot) Save();
            return result;
        }

        private Result Predict()
        {
            Result result = session.PredictFrame(out FramelockPrediction next);
            try
            {
                if (result == Result.Ok || result == Result.Halted) RunAhead(next);
            }
            finally
            {
                // Step even after an exception, or a handler that throws once would make every later prediction fail.
                while (IsOpen && Step() == Result.Ok) { }
            }
            return result;
        }

        private void RunAhead(FramelockPrediction next)
        {
            bool replaced = TryReplaceConfirmedState(next.FirstChanged, next.Frame);
            uint firstNew = replaced ? unstepped : unshown;
            if (IsOpen && (replaced || next.FirstChanged != unshown))
            {
                unshown = unstepped;
                runner.RaiseRewinding(unshown);
            }
            // Frame wraps around when no shown frame is valid, so it cannot be compared by size.
            while (IsOpen && unshown != unchecked(next.Frame + 1))
            {
                uint frame = unshown++;
                for (int index = 0; IsOpen && session.TryGetPredictedCommand(frame, index, command, out int player, out int size); index++)
                    runner.RaiseCommandPredicted(player, command.AsSpan(0, size));
                if (IsOpen) runner.RaiseFramePredicted(frame, resimulated: frame < firstNew);
            }
        }

        /// <summary>Begins a match or loads a snapshot, if the frames from first to last call for that.</summary>
        private bool TryReplaceConfirmedState(uint first, uint last)
        {
            // Until frame 0 is confirmed it can be re-simulated, which does not start a new match.
            bool begins = unstepped == NoMatchYet || (first == 0 && unstepped != 0);
            byte[] state = saved == null ? null : session.GetSnapshot();
            if (!begins && state == null) return false;
            unstepped = state == null ? first : last;
            if (begins) runner.RaiseMatchBeginning();
            if (state != null && IsOpen) runner.RaiseLoadingState(new BinaryReader(new MemoryStream(state, writable: false)));
            return true;
        }

        private void Save()
        {
            var stream = (MemoryStream)saved.BaseStream;
            stream.SetLength(0);
            runner.RaiseSavingState(saved);
            if (IsOpen) session.GiveSnapshot(stream.GetBuffer().AsSpan(0, (int)stream.Length));
        }
    }
}
