using System;
using System.Collections.Generic;
using System.IO;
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
        private static readonly List<FramelockRunner> open = new List<FramelockRunner>();

        /// <summary>Read when a session is opened.</summary>
        public FramelockSettings Settings = new FramelockSettings();

        /// <summary>How fast a replay runs: 1 is as it was played, and 0 pauses.</summary>
        [Tooltip("How fast a replay runs: 1 is as it was played, and 0 pauses.")]
        [Range(0, 16)]
        public float PlaybackSpeed = 1;

        private Announcer announcer;
        private Ticker ticker;
        private MulticastLock multicastLock;

        /// <summary>
        /// Lets you change the config just before a session is created, for what the inspector lacks, such as the key.
        /// </summary>
        public event Action<FramelockConfig> Configuring;

        /// <summary>Once per Update, before any tick: call <see cref="Hold"/> and <see cref="Tap"/>.</summary>
        public event Action ReadingInput;

        /// <summary>
        /// Set up the simulation for a new match, whose seed and data are here. It comes before the first frame that
        /// this machine runs, and again when a seek takes a replay back to frame 0.
        /// </summary>
        public event Action MatchBeginning;

        /// <summary>A player's command for the simulation, just before its frame's <see cref="FrameStepped"/>.</summary>
        public event BytesHandler CommandReceived;

        /// <summary>
        /// Update the simulation once, from <see cref="Session.FrameInput"/>. Gives the frame's number. It is always a
        /// confirmed frame.
        /// </summary>
        public event Action<uint> FrameStepped;

        /// <summary>With Snapshots: write the whole state, as the last <see cref="FrameStepped"/> left it.</summary>
        public event Action<BinaryWriter> SavingState;

        /// <summary>With Snapshots: replace that state by what <see cref="SavingState"/> wrote, perhaps on another machine.</summary>
        public event Action<BinaryReader> LoadingState;

        /// <summary>
        /// With prediction: copy the confirmed state over the shown one. Gives the frame that comes next for both.
        /// </summary>
        public event Action<uint> Rewinding;

        /// <summary>With prediction: a command for the shown state, just before its frame's <see cref="FramePredicted"/>.</summary>
        public event BytesHandler CommandPredicted;

        /// <summary>
        /// With prediction: update the shown state once, from <see cref="Session.PredictedInput"/>. Gives the frame's
        /// number, and true if it has been shown before.
        /// </summary>
        public event Action<uint, bool> FramePredicted;

        /// <summary>The room is open. Gives the code to show.</summary>
        public event Action<string> RoomOpened;

        /// <summary>Text to pass on: the host's invite, or a guest's reply for the host's <see cref="AcceptReply"/>.</summary>
        public event Action<string> InviteReady;

        /// <summary><see cref="Search"/> or <see cref="SearchRooms"/> has found a game. It is raised once for each.</summary>
        public event Action<FramelockListing> GameFound;

        /// <summary>The search will find no more.</summary>
        public event Action SearchFinished;

        /// <summary>The match's data has arrived or been replaced. For the lobby's screen; the simulation reads it in <see cref="MatchBeginning"/>.</summary>
        public event Action<byte[]> MatchDataReceived;

        /// <summary>
        /// A player's data has arrived or been replaced. It is empty once the player has left. For the lobby's screen;
        /// the simulation reads it in <see cref="MatchBeginning"/>.
        /// </summary>
        public event Action<int, byte[]> PlayerDataReceived;

        /// <summary>With AllowRejoin: save these bytes at once, instead of the last, where they survive a crash.</summary>
        public event Action<byte[]> TicketIssued;

        /// <summary>Every player has confirmed the match's end, so its result can be shown and reported. Gives its number of frames.</summary>
        public event Action<uint> MatchFinished;

        /// <summary>On a hub with no seat: every player has gone, so the match has no result and the lobby is open again. Gives its number of frames.</summary>
        public event Action<uint> MatchAbandoned;

        /// <summary>For the screen and the log, never for the simulation.</summary>
        public event Action<FramelockEvent> EventReceived;

        /// <summary>A peer's message, for chat and menus. A hub with no seat sends as <see cref="Constants.HubPeer"/>. With no handler, messages wait for <see cref="Session.TryPollMessage"/>.</summary>
        public event BytesHandler MessageReceived;

        /// <summary>The session is over and its last frame has been stepped. A replay that seeks can end again.</summary>
        public event Action<FramelockEnd> Ended;

        /// <summary>The open session, or null. The runner disposes it.</summary>
        public Session Session { get; private set; }

        /// <summary>The save, level or rules to start from. Read when this machine hosts; <see cref="Session.SetMatchData"/> changes it afterwards.</summary>
        public byte[] MatchData { get; set; }

        /// <summary>
        /// The name, character or deck of each of this machine's seats, counted as in <see cref="LocalPlayer"/>. Read on
        /// hosting or joining; <see cref="Session.SetLocalPlayerData"/> changes it afterwards.
        /// </summary>
        public byte[][] LocalPlayerData { get; } = new byte[Constants.MaxHubPlayers][];

        /// <summary>Whether the match is paused, by whichever player.</summary>
        public bool IsPaused => Session != null && Session.GetStats().PausedBy != Constants.Nobody;

        internal bool TakesMessages => MessageReceived != null;

        private Session OpenSession => Session ?? throw new InvalidOperationException("there is no session; host, join or play something first");

        /// <summary>This machine's seats, lowest first, or -1: a spectator has none, nor has a guest until it is let in.</summary>
        public int LocalPlayer(int index = 0) => Session?.LocalPlayer(index) ?? -1;

        /// <summary>
        /// Sets a local player's held input, until the next call. It does nothing while this machine has no seat.
        /// </summary>
        public void Hold<TInput>(int player, TInput input) where TInput : unmanaged => GiveInput(player, input, tapped: false);

        /// <summary>Sets these bits in the next input that is stored, so a press between two ticks is not lost.</summary>
        public void Tap<TInput>(int player, TInput bits) where TInput : unmanaged => GiveInput(player, bits, tapped: true);

        // The next four return nothing and take one argument, so that a button can be wired to them in the inspector.

        /// <summary>
        /// On a host that has sent an invite: punches a hole in the local NAT for the guest that sent this reply.
        /// </summary>
        public void AcceptReply(string reply) => OpenSession.AcceptReply(reply);

        /// <summary>With AllowPause: pauses or resumes the match on the same frame for all. It does nothing outside a match.</summary>
        public void SetPaused(bool paused) => OpenSession.SetPaused(paused);

        /// <summary>With AllowSpeed: sets the match's speed for all, from 25 to 400 percent. It does nothing outside a match.</summary>
        public void SetSpeed(int percent) => OpenSession.SetSpeed(percent);

        /// <summary>Takes a replay to a frame, in either direction, even while it is paused or after its end. That may take several Updates.</summary>
        public void Seek(int frame) => OpenSession.Seek((uint)frame);

        /// <summary>
        /// Notifies the other peers and frees the session, if there is one. Safe inside any of the events.
        /// </summary>
        public void Close()
        {
            Session?.Dispose();
            Session = null;
            announcer = null;
            ticker = null;
            multicastLock?.Dispose();
            multicastLock = null;
            open.Remove(this);
        }

        /// <summary>Closes every runner's session.</summary>
        [RuntimeInitializeOnLoadMethod(RuntimeInitializeLoadType.SubsystemRegistration)]
        internal static void CloseAll()
        {
            while (open.Count > 0) open[0].Close();
        }

        internal void RaiseMatchBeginning() => MatchBeginning?.Invoke();
        internal void RaiseCommandReceived(int player, ReadOnlySpan<byte> command) => CommandReceived?.Invoke(player, command);
        internal void RaiseFrameStepped(uint frame) => FrameStepped?.Invoke(frame);
        internal void RaiseSavingState(BinaryWriter state) => (SavingState ?? throw Unhandled(nameof(SavingState)))(state);
        internal void RaiseLoadingState(BinaryReader state) => (LoadingState ?? throw Unhandled(nameof(LoadingState)))(state);
        internal void RaiseRewinding(uint frame) => Rewinding?.Invoke(frame);
        internal void RaiseCommandPredicted(int player, ReadOnlySpan<byte> command) => CommandPredicted?.Invoke(player, command);
        internal void RaiseFramePredicted(uint frame, bool resimulated) => FramePredicted?.Invoke(frame, resimulated);
        internal void RaiseInviteReady(string text) => InviteReady?.Invoke(text);
        internal void RaiseGameFound(FramelockListing game) => GameFound?.Invoke(game);
        internal void RaiseSearchEnded() => SearchFinished?.Invoke();
        internal void RaiseMessageReceived(int peer, ReadOnlySpan<byte> message) => MessageReceived?.Invoke(peer, message);
        internal void RaiseEnded(FramelockEnd end) => Ended?.Invoke(end);

        // Nothing is fetched without a handler: data can be large, and fetching a ticket invalidates the last.
        internal void RaiseEventReceived(FramelockEvent next)
        {
            Session session = Session;
            switch (next.Kind)
            {
                case EventKind.RoomOpened when RoomOpened != null && session.GetRoomCode() is string code:
                    RoomOpened(code);
                    break;
                case EventKind.MatchData when MatchDataReceived != null && session.GetMatchData() is byte[] data:
                    MatchDataReceived(data);
                    break;
                case EventKind.PlayerData when PlayerDataReceived != null && session.GetPlayerData((int)next.Value) is byte[] data:
                    PlayerDataReceived((int)next.Value, data);
                    break;
                case EventKind.NewTicket when TicketIssued != null && session.GetTicket() is byte[] ticket:
                    TicketIssued(ticket);
                    break;
                case EventKind.MatchFinished:
                    MatchFinished?.Invoke(next.Value);
                    break;
                case EventKind.MatchAbandoned:
                    MatchAbandoned?.Invoke(next.Value);
                    break;
            }
            if (Session == session) EventReceived?.Invoke(next);
        }

        private static InvalidOperationException Unhandled(string name) =>
            new InvalidOperationException($"Snapshots is on but {name} has no handler; add one, or turn Snapshots off");

        private void GiveInput<TInput>(int player, TInput input, bool tapped) where TInput : unmanaged
        {
            try
            {
                if (tapped) OpenSession.TapInput(player, input);
                else OpenSession.SetHeldInput(player, input);
            }
            catch (FramelockException mistake) when (mistake.Result == Result.ErrorArgument)
            {
                // Games catch this type, which Hold and Tap have always thrown.
                throw new ArgumentException(mistake.Message, mistake);
            }
        }

        // Any handler may close or replace the session, hence the comparisons with the one we began with.
        private void Update()
        {
            Session session = Session;
            if (session == null) return;
            ReadingInput?.Invoke();
            if (Session == session) announcer.Update();
            if (Session == session) ticker.Update();
        }

        private void OnDisable() => Close();

        // Unity calls no OnDisable on a runner that was opened while it was disabled.
        private void OnDestroy() => Close();

        private void OnApplicationQuit() => Close();
    }
}
