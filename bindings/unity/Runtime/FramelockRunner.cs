using System;
using System.Collections.Generic;
using UnityEngine;

namespace Framelock
{
    /// <summary>
    /// Owns a session and runs its ticks from Update, on the library's clock. FixedUpdate would
    /// come in bursts and follow timeScale. It runs early, so other scripts draw the newest frame.
    /// </summary>
    [AddComponentMenu("Framelock/Framelock Runner")]
    [DefaultExecutionOrder(-100)]
    public sealed class FramelockRunner : MonoBehaviour
    {
        // More than the library ever makes up at once. A simulation slower than its tick still gets drawn.
        private const int MostTicksPerUpdate = 32;

        private static readonly List<FramelockRunner> open = new List<FramelockRunner>();

        /// <summary>Read when a session is opened.</summary>
        public FramelockSettings Settings = new FramelockSettings();

        private readonly List<LocalPad> pads = new List<LocalPad>();
        private Pacing pacing;
        private bool ended;

        /// <summary>The last word on the config, for what the inspector lacks, such as the key.</summary>
        public event Action<FramelockConfig> Configuring;

        /// <summary>Once per Update, before any tick: call <see cref="Hold"/> and <see cref="Tap"/>.</summary>
        public event Action ReadingInput;

        /// <summary>Update the simulation once, from <see cref="Session.FrameInput"/>. Gives the frame's number.</summary>
        public event Action<uint> FrameStepped;

        /// <summary>For the screen and the log, never for the simulation.</summary>
        public event Action<FramelockEvent> EventReceived;

        /// <summary>The session is over and its last frame has been stepped.</summary>
        public event Action<FramelockEnd> Ended;

        /// <summary>The open session, or null. The runner disposes it.</summary>
        public Session Session { get; private set; }

        /// <summary>Waits on a UDP port for one other player. We are player 0. Port 0 takes any free one.</summary>
        public void Host<TInput>(int port) where TInput : unmanaged =>
            Open<TInput>(new[] { 0 }, config => config.BindAddress = $":{port}", session => session.AddRemotePlayer(1));

        /// <summary>Dials a host at "host:port". We are player 1.</summary>
        public void Join<TInput>(string address) where TInput : unmanaged
        {
            if (address == null) throw new ArgumentNullException(nameof(address));
            Open<TInput>(new[] { 1 }, null, session => session.AddRemotePlayer(0, address));
        }

        /// <summary>Plays as player 0 or 1 against the machine at a route of your transport, such as a Steam id.</summary>
        public void Connect<TInput>(int localPlayer, ITransport transport, ulong route) where TInput : unmanaged =>
            Open<TInput>(new[] { localPlayer }, config => config.Transport = TransportKind.External, session =>
            {
                session.AddExternalPlayer(1 - localPlayer, route);
                session.StartPump(transport);
            });

        /// <summary>Plays with both players on this machine, with the timing of an online match.</summary>
        public void PlayOffline<TInput>() where TInput : unmanaged =>
            Open<TInput>(new[] { 0, 1 }, config => config.Transport = TransportKind.External, null);

        /// <summary>Opens a session with any seating, in place of the last. Either action may be null.</summary>
        public void Open<TInput>(int[] localPlayers, Action<FramelockConfig> configure, Action<Session> seatOthers) where TInput : unmanaged
        {
            Close();
            var config = FramelockConfig.For<TInput>();
            Settings.ApplyTo(config);
            configure?.Invoke(config);
            Configuring?.Invoke(config);
            Session = new Session(config);
            open.Add(this);
            (pacing, ended) = (config.Pacing, false);
            try
            {
                foreach (int player in localPlayers)
                {
                    Session.AddLocalPlayer(player);
                    pads.Add(new LocalPad(player, Session.InputSize));
                }
                seatOthers?.Invoke(Session);
                Session.Connect();
            }
            catch
            {
                Close();
                throw;
            }
            // Otherwise the other player stalls whenever this window loses the focus.
            Application.runInBackground = true;
        }

        /// <summary>Sets what a local player holds, until the next call.</summary>
        public unsafe void Hold<TInput>(int player, TInput input) where TInput : unmanaged =>
            PadOf(player, sizeof(TInput)).Hold(new ReadOnlySpan<byte>(&input, sizeof(TInput)));

        /// <summary>Sets these bits in the next input that is stored, so a press between two ticks is not lost.</summary>
        public unsafe void Tap<TInput>(int player, TInput bits) where TInput : unmanaged =>
            PadOf(player, sizeof(TInput)).Tap(new ReadOnlySpan<byte>(&bits, sizeof(TInput)));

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
        public static void CloseAll()
        {
            while (open.Count > 0) open[0].Close();
        }

        private LocalPad PadOf(int player, int size)
        {
            if (Session == null) throw new InvalidOperationException("there is no session; call Host, Join, Connect or PlayOffline first");
            if (size != Session.InputSize)
                throw new ArgumentException($"this input has {size} bytes but the session's has {Session.InputSize}; use the type that it was opened with");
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

            if (pacing == Pacing.Game)
            {
                if (Session == session) Tick();
                return;
            }
            for (int ticks = 0; ticks < MostTicksPerUpdate && Session == session && session.TimeUntilTick == TimeSpan.Zero; ticks++)
            {
                if (!Tick()) break;
            }
            if (pacing == Pacing.Subframe && Session == session && session.TimeUntilInput == TimeSpan.Zero) Push();
        }

        private void Push()
        {
            foreach (LocalPad pad in pads) pad.PushTo(Session);
        }

        private bool Tick()
        {
            Push();
            Session.PollRemoteInput();
            Result stepped = Session.StepFrame(out uint frame);
            if (stepped == Result.Ok)
            {
                FrameStepped?.Invoke(frame);
            }
            else if (stepped == Result.Ended && !ended && Session.TryGetEnd(out FramelockEnd end))
            {
                ended = true;
                Ended?.Invoke(end);
            }
            return stepped == Result.Ok;
        }

        private void OnDisable() => Close();

        // Unity calls no OnDisable on a runner that was opened while it was disabled.
        private void OnDestroy() => Close();

        private void OnApplicationQuit() => Close();
    }
}
