using System;
using System.Collections.Generic;
using UnityEngine;

namespace Framelock
{
    /// <summary>Takes bytes that last only until it returns, and the seat that they came from.</summary>
    public delegate void BytesHandler(int sender, ReadOnlySpan<byte> bytes);

    /// <summary>
    /// Owns a session and runs its ticks from Update, on the library's clock. FixedUpdate would
    /// come in bursts and follow timeScale. It runs early, so other scripts draw the newest frame.
    /// </summary>
    [AddComponentMenu("Framelock/Framelock Runner")]
    [DefaultExecutionOrder(-100)]
    public sealed partial class FramelockRunner : MonoBehaviour
    {
        // More than the library ever makes up at once. A simulation slower than its tick still gets drawn.
        private const int MostTicksPerUpdate = 32;

        private static readonly List<FramelockRunner> open = new List<FramelockRunner>();

        /// <summary>Read when a session is opened.</summary>
        public FramelockSettings Settings = new FramelockSettings();

        private readonly List<LocalPad> pads = new List<LocalPad>();
        private readonly byte[] received = new byte[Constants.MaxCommandSize];
        private Pacing pacing;
        private bool ended;

        /// <summary>The last word on the config, for what the inspector lacks, such as the key.</summary>
        public event Action<FramelockConfig> Configuring;

        /// <summary>Once per Update, before any tick: call <see cref="Hold"/> and <see cref="Tap"/>.</summary>
        public event Action ReadingInput;

        /// <summary>A player's command for the simulation, just before its frame's <see cref="FrameStepped"/>.</summary>
        public event BytesHandler CommandReceived;

        /// <summary>Update the simulation once, from <see cref="Session.FrameInput"/>. Gives the frame's number.</summary>
        public event Action<uint> FrameStepped;

        /// <summary>For the screen and the log, never for the simulation.</summary>
        public event Action<FramelockEvent> EventReceived;

        /// <summary>A peer's message, for chat and menus. With no handler, messages wait for <see cref="Session.TryPollMessage"/>.</summary>
        public event BytesHandler MessageReceived;

        /// <summary>The session is over and its last frame has been stepped.</summary>
        public event Action<FramelockEnd> Ended;

        /// <summary>The open session, or null. The runner disposes it.</summary>
        public Session Session { get; private set; }

        /// <summary>This machine's seats, lowest first, or -1: a spectator has none, nor has a guest until it is let in.</summary>
        public int LocalPlayer(int index = 0) => Session?.LocalPlayer(index) ?? -1;

        /// <summary>Sets what a local player holds, until the next call. It does nothing while this machine has no seat.</summary>
        public unsafe void Hold<TInput>(int player, TInput input) where TInput : unmanaged =>
            PadOf(player, sizeof(TInput))?.Hold(new ReadOnlySpan<byte>(&input, sizeof(TInput)));

        /// <summary>Sets these bits in the next input that is stored, so a press between two ticks is not lost.</summary>
        public unsafe void Tap<TInput>(int player, TInput bits) where TInput : unmanaged =>
            PadOf(player, sizeof(TInput))?.Tap(new ReadOnlySpan<byte>(&bits, sizeof(TInput)));

        /// <summary>Says goodbye and frees the session, if there is one. Safe inside any of the events.</summary>
        public void Close()
        {
            Session?.Dispose();
            Session = null;
            pads.Clear();
            open.Remove(this);
        }

        /// <summary>Closes every runner's session.</summary>
        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.SubsystemRegistration)]
        internal static void CloseAll()
        {
            while (open.Count > 0) open[0].Close();
        }

        private void Begin<TInput>(Action<FramelockConfig> configure, Func<FramelockConfig, Session> create, Action<Session> start) where TInput : unmanaged
        {
            Close();
            var config = FramelockConfig.For<TInput>();
            Settings.ApplyTo(config);
            configure?.Invoke(config);
            Configuring?.Invoke(config);
            Session = create(config);
            open.Add(this);
            (pacing, ended, playbackTime) = (config.Pacing, false, null);
            try
            {
                start?.Invoke(Session);
            }
            catch
            {
                Close();
                throw;
            }
            // Otherwise the other players stall whenever this window loses the focus.
            Application.runInBackground = true;
        }

        // A guest learns its seats only when the host lets it in, which may happen on another thread.
        private void TakeSeats()
        {
            for (int player; (player = Session.LocalPlayer(pads.Count)) >= 0;) pads.Add(new LocalPad(player, Session.InputSize));
        }

        private LocalPad PadOf(int player, int size)
        {
            if (Session == null) throw new InvalidOperationException("there is no session; call Host, Join, Connect or PlayOffline first");
            if (size != Session.InputSize)
                throw new ArgumentException($"this input has {size} bytes but the session's has {Session.InputSize}; use the type that it was opened with");
            TakeSeats();
            if (pads.Count == 0 || player == -1) return null;
            foreach (LocalPad pad in pads)
            {
                if (pad.Player == player) return pad;
            }
            throw new ArgumentException($"player {player} is not on this machine; give input for local players only");
        }

        // Any handler may close or replace the session, hence the comparisons with the one we began with.
        private void Update()
        {
            Session session = Session;
            if (session == null) return;
            ReadingInput?.Invoke();
            if (Session != session) return;
            session.PollRemoteInput();
            while (Session == session && session.TryPollEvent(out FramelockEvent next)) EventReceived?.Invoke(next);
            while (Session == session && MessageReceived != null && session.TryPollMessage(received, out int peer, out int size))
                MessageReceived(peer, received.AsSpan(0, size));

            if (playbackTime is TimeSpan now)
            {
                PlayBack(session, now);
                return;
            }
            if (pads.Count == 0) CatchUp(session);
            if (pacing == Pacing.Game)
            {
                if (Session == session) Tick();
                return;
            }
            RunDueTicks(session);
            if (pacing == Pacing.Subframe && Session == session && session.TimeUntilInput == TimeSpan.Zero) Push();
        }

        // At the tick rate, a spectator that joined late would stay that far behind.
        private void CatchUp(Session session)
        {
            if (Session != session) return;
            // Half a second is kept in hand against jitter. With FollowHost, the rate is not the config's.
            FramelockStats stats = session.GetStats();
            uint framesInHand = stats.TickRateNumerator / stats.TickRateDenominator / 2 + 1;
            for (int ticks = 0; ticks < MostTicksPerUpdate && Session == session; ticks++)
            {
                if (!session.TryGetMatchInfo(out FramelockMatchInfo match) || match.BufferedFrames <= framesInHand || !Tick()) break;
            }
        }

        private void RunDueTicks(Session session)
        {
            for (int ticks = 0; ticks < MostTicksPerUpdate && Session == session && session.TimeUntilTick == TimeSpan.Zero; ticks++)
            {
                if (!Tick()) break;
            }
        }

        private void Push()
        {
            TakeSeats();
            foreach (LocalPad pad in pads) pad.PushTo(Session);
        }

        private bool Tick()
        {
            Push();
            Session.PollRemoteInput();
            Result stepped = Session.StepFrame(out uint frame);
            if (stepped == Result.Ok)
            {
                Simulate(Session, frame);
            }
            else if (stepped == Result.Ended && !ended && Session.TryGetEnd(out FramelockEnd end))
            {
                ended = true;
                Ended?.Invoke(end);
            }
            return stepped == Result.Ok;
        }

        private void Simulate(Session session, uint frame)
        {
            for (int index = 0; Session == session && session.TryGetFrameCommand(index, received, out int player, out int size); index++)
                CommandReceived?.Invoke(player, received.AsSpan(0, size));
            if (Session == session) FrameStepped?.Invoke(frame);
        }

        private void OnDisable() => Close();

        // Unity calls no OnDisable on a runner that was opened while it was disabled.
        private void OnDestroy() => Close();

        private void OnApplicationQuit() => Close();
    }
}
