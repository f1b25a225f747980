using System;
using UnityEngine;

namespace Framelock
{
    /// <summary>The settings shown in the inspector. <see cref="FramelockRunner.Configuring"/> reaches the rest.</summary>
    [Serializable]
    public sealed class FramelockSettings
    {
        /// <summary>Names the game and the version of its simulation. Empty means the product's name and version.</summary>
        [Header("The same for every player")]
        [Tooltip("Names the game and the version of its simulation, so that builds which differ refuse each other. Empty means the Product Name and Version in the Player settings.")]
        public string GameId = "";

        /// <summary>Frames per second.</summary>
        [Tooltip("Steps of the simulation in a second.")]
        [Range(1, 240)]
        public int TickRate = 60;

        /// <summary>How the delay is chosen.</summary>
        [Tooltip("Fixed uses Delay Frames. Variable measures the link before each match. Dynamic also grows after a stall. Adaptive moves up and down during play.")]
        public DelayMode DelayMode = DelayMode.Adaptive;

        /// <summary>How long the others wait for a player that has fallen silent.</summary>
        [Header("Rules, the same for every player")]
        [Tooltip("How long the others wait for a player that has fallen silent; 0 is for ever. Left at 10000, it is a minute where they wait for the player to come back.")]
        public int DisconnectTimeoutMs = 10000;

        /// <summary>How long the others wait for a player whose game is connected but gives no input.</summary>
        [Tooltip("How long the others wait for a player whose game is connected but gives no input; 0 is for ever. A pause does not count.")]
        public int StallTimeoutMs = 120000;

        /// <summary>Whether a player that has crashed can come back with its ticket.</summary>
        [Tooltip("Keeps the seats of a player that has crashed, for it to come back with its ticket.")]
        public bool AllowRejoin;

        /// <summary>Whether three or more wait while one comes back.</summary>
        [Tooltip("With Allow Rejoin: three or more wait while one comes back, as two always do.")]
        public bool WaitForRejoin;

        /// <summary>Lets a new player take an empty seat during a match.</summary>
        [Tooltip("Lets a new player take an empty seat during a match.")]
        public bool AllowLateJoin;

        /// <summary>Lets another player take over the lobby and the room when the host goes.</summary>
        [Tooltip("Lets another player take over the lobby and the room when the host goes.")]
        public bool HostMigration;

        /// <summary>Who plays on when players lose each other.</summary>
        [Tooltip("Who plays on when players lose each other: the side with most machines, or the host's side even if the host is alone.")]
        public Quorum Quorum = Quorum.Majority;

        /// <summary>Lets any player pause and resume the match.</summary>
        [Tooltip("Lets any player pause and resume the match.")]
        public bool AllowPause;

        /// <summary>Lets any player change the speed of the match.</summary>
        [Tooltip("Lets any player change the speed of the match.")]
        public bool AllowSpeed;

        /// <summary>Keeps a kicked player from joining again.</summary>
        [Tooltip("On the host: keeps a kicked player from joining again.")]
        public bool BanKicked = true;

        /// <summary>With Snapshots: gives a machine whose checksum differs the others' state.</summary>
        [Tooltip("With Snapshots: gives a machine whose checksum differs the others' state.")]
        public bool RepairDesyncs;

        /// <summary>The line that framelock serve prints. Rooms need it.</summary>
        [Header("Finding each other")]
        [Tooltip("The line that framelock serve prints: host:port#key. Rooms need all of it. For invites, any STUN server will do.")]
        public string ServerAddress = "";

        /// <summary>Whether a search of the LAN finds this host, however it hosts.</summary>
        [Tooltip("Lets anyone on the LAN find this host and join without a code or an invite. HostOnLan turns it on by itself.")]
        public bool Discoverable;

        /// <summary>One line about this host that searches show.</summary>
        [Tooltip("One line about this host that searches show, of up to 127 bytes.")]
        public string Description = "";

        /// <summary>The UDP port at which hosts hear searches of the LAN.</summary>
        [Tooltip("The UDP port at which hosts hear searches of the LAN. Any number of games can share it. 0 for none.")]
        public int LanPort = 28740;

        /// <summary>How long to call a host that does not answer.</summary>
        [Tooltip("How long to call a host that does not answer; 0 is for ever. Allow minutes if people carry replies to invites by hand.")]
        public int ConnectTimeoutMs = 10000;

        /// <summary>The delay in fixed mode, and offline.</summary>
        [Header("This machine")]
        [Tooltip("The delay in fixed mode, and offline.")]
        [Range(0, Constants.MaxDelayFrames)]
        public int DelayFrames = 6;

        /// <summary>The least delay that the automatic modes choose.</summary>
        [Tooltip("The least delay that the automatic modes choose.")]
        [Range(0, Constants.MaxDelayFrames)]
        public int MinDelayFrames = 1;

        /// <summary>The most delay that the automatic modes choose.</summary>
        [Tooltip("The most delay that the automatic modes choose. The smallest of all players holds.")]
        [Range(0, Constants.MaxDelayFrames)]
        public int MaxDelayFrames = 15;

        /// <summary>For adaptive delay: the lag that is worth paying to avoid 1% of frozen time.</summary>
        [Tooltip("For adaptive delay: the lag that is worth paying to avoid 1% of frozen time. Higher is smoother, lower is sharper.")]
        public float FrozenPriceMs = 66.7f;

        /// <summary>Who decides when a tick happens.</summary>
        [Tooltip("Tick suits any frame rate. Subframe also trims adaptive delay, at frame rates above the tick rate. Game runs one tick per Update at full speed, so the frame rate must equal the tick rate.")]
        public Pacing Pacing = Pacing.Tick;

        /// <summary>Whether to start without waiting for <see cref="Session.SetReady"/>.</summary>
        [Tooltip("Turn off to load or choose characters first, then call Session.SetReady.")]
        public bool AutoReady = true;

        /// <summary>Whether other players may learn this machine's address, and on a host those of its guests.</summary>
        [Tooltip("Turn off to keep this machine's address from the other guests, and in a room from everyone, by the relay. A host that turns it off also keeps its guests' addresses from each other.")]
        public bool ShareAddresses = true;

        /// <summary>The most extra ticks in one Update, while catching up or seeking.</summary>
        [Tooltip("The most extra ticks in one Update, while catching up with a match or seeking in a replay. More is quicker, and draws less often.")]
        [Range(1, 1000)]
        public int CatchUpTicks = 32;

        /// <summary>Whether the game saves and loads its state when asked.</summary>
        [Header("If your game can copy its state")]
        [Tooltip("Turn on if you handle SavingState and LoadingState. It makes joining a match under way, and seeking, quick.")]
        public bool Snapshots;

        /// <summary>With Snapshots: the frames between the states that a recording holds.</summary>
        [Tooltip("With Snapshots: the frames between the states that a recording holds. Fewer make a seek quicker and the file larger. 0 for none.")]
        public int KeyFrameInterval = 600;

        /// <summary>How many frames may be shown on a guess.</summary>
        [Tooltip("How many frames may be shown on a guess, without waiting for the others. Above 0, handle Rewinding and FramePredicted.")]
        [Range(0, Constants.MaxPredictionFrames)]
        public int PredictionFrames;

        /// <summary>Whether <see cref="FramelockRunner.PlayOffline"/> redoes frames all the time, as a test.</summary>
        [Tooltip("Makes PlayOffline redo frames all the time, to find state that Rewinding fails to copy.")]
        public bool CheckPrediction;

        /// <summary>How many may watch through this machine.</summary>
        [Header("Spectators of this machine")]
        [Tooltip("How many may watch through this machine.")]
        [Range(0, Constants.MaxSpectators)]
        public int MaxSpectators;

        /// <summary>How far behind they are held.</summary>
        [Tooltip("How far behind the players they are held.")]
        public int SpectatorDelayMs;

        /// <summary>Lag added to what this machine sends.</summary>
        [Header("Trying a bad link (one way)")]
        [Tooltip("Lag added to what this machine sends.")]
        [Range(0, 500)]
        public int FakeLagMs;

        /// <summary>Each datagram is up to this much later still.</summary>
        [Tooltip("Each datagram is up to this much later still.")]
        [Range(0, 200)]
        public int FakeJitterMs;

        /// <summary>The share of datagrams that are dropped.</summary>
        [Tooltip("The share of datagrams that are dropped.")]
        [Range(0, 100)]
        public float FakeLossPercent;

        internal void ApplyTo(FramelockConfig config)
        {
            config.GameId = string.IsNullOrEmpty(GameId) ? $"{Application.productName} {Application.version}" : GameId;
            config.TickRateNumerator = (uint)TickRate;
            config.DelayMode = DelayMode;
            config.DisconnectTimeoutMs = (uint)DisconnectTimeoutMs;
            config.StallTimeoutMs = (uint)StallTimeoutMs;
            config.AllowRejoin = AllowRejoin;
            config.WaitForRejoin = WaitForRejoin;
            config.AllowLateJoin = AllowLateJoin;
            config.HostMigration = HostMigration;
            config.Quorum = Quorum;
            config.AllowPause = AllowPause;
            config.AllowSpeed = AllowSpeed;
            config.BanKicked = BanKicked;
            config.RepairDesyncs = RepairDesyncs;
            config.ServerAddress = string.IsNullOrWhiteSpace(ServerAddress) ? null : ServerAddress.Trim();
            config.Discoverable = Discoverable;
            config.LanPort = (uint)LanPort;
            config.ConnectTimeoutMs = (uint)ConnectTimeoutMs;
            config.DelayFrames = (uint)DelayFrames;
            config.MinDelayFrames = (uint)MinDelayFrames;
            config.MaxDelayFrames = (uint)MaxDelayFrames;
            config.FrozenPriceMs = FrozenPriceMs;
            config.Pacing = Pacing;
            config.AutoReady = AutoReady;
            config.ShareAddresses = ShareAddresses;
            config.Snapshots = Snapshots;
            config.KeyFrameInterval = (uint)KeyFrameInterval;
            config.PredictionFrames = (uint)PredictionFrames;
            config.MaxSpectators = (uint)MaxSpectators;
            config.SpectatorDelayMs = (uint)SpectatorDelayMs;
            config.FakeLagMs = (uint)FakeLagMs;
            config.FakeJitterMs = (uint)FakeJitterMs;
            config.FakeLossPercent = FakeLossPercent;
        }
    }
}
