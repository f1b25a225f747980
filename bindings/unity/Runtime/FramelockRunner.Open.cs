using System;
using UnityEngine;

namespace Framelock
{
    // The ways to open a session. Each closes the last one first, and leaves none open if it throws.
    public sealed partial class FramelockRunner
    {
        /// <summary>Opens a room on the server in the settings. <see cref="RoomOpened"/> gives its code.</summary>
        public void HostRoom<TInput>(int playerCount = 2, int localPlayers = 1) where TInput : unmanaged =>
            BeginHosting<TInput>(playerCount, localPlayers, null, session => session.OpenRoom());

        /// <summary>Joins a room by its code, however the player has typed it. Text that is no code throws.</summary>
        public void JoinRoom<TInput>(string code, int localPlayers = 1) where TInput : unmanaged =>
            BeginCalling<TInput>(localPlayers, FollowHost, session => session.JoinRoom(code, localPlayers));

        /// <summary>Watches a room, by the players' code or that of <see cref="Session.GetSpectatorCode"/>.</summary>
        public void SpectateRoom<TInput>(string code) where TInput : unmanaged =>
            BeginCalling<TInput>(0, FollowHost, session => session.SpectateRoom(code));

        /// <summary>
        /// Joins the best public room that has these settings, or else opens and lists one, as <see cref="RoomOpened"/>
        /// then says. Only in that case are <see cref="MatchData"/> and the description used.
        /// </summary>
        public void QuickPlay<TInput>(int playerCount = 2, int localPlayers = 1) where TInput : unmanaged =>
            BeginLive<TInput>(Seats(playerCount), session =>
            {
                GiveData(session, localPlayers, hosts: true);
                session.QuickPlay(localPlayers);
            });

        /// <summary>Hosts for those who have the text that <see cref="InviteReady"/> gives.</summary>
        public void HostByInvite<TInput>(int playerCount = 2, int localPlayers = 1) where TInput : unmanaged
        {
            BeginHosting<TInput>(playerCount, localPlayers, null, session => session.OpenInvites());
            announcer.AwaitInvite();
        }

        /// <summary>Joins by any text that has an invite in it; other text throws. <see cref="InviteReady"/> gives the reply.</summary>
        public void JoinInvite<TInput>(string invite, int localPlayers = 1) where TInput : unmanaged
        {
            BeginCalling<TInput>(localPlayers, FollowHost, session => session.JoinInvite(invite, localPlayers));
            announcer.AwaitInvite();
        }

        /// <summary>
        /// Spectates by the players' invite or that of <see cref="Session.GetSpectatorInvite"/>.
        /// <see cref="InviteReady"/> gives the reply.
        /// </summary>
        public void SpectateInvite<TInput>(string invite) where TInput : unmanaged
        {
            BeginCalling<TInput>(0, FollowHost, session => session.SpectateInvite(invite));
            announcer.AwaitInvite();
        }

        /// <summary>Hosts on any free port, for anyone on this network to find with <see cref="Search"/>.</summary>
        public void HostOnLan<TInput>(int playerCount = 2, int localPlayers = 1) where TInput : unmanaged =>
            BeginHosting<TInput>(playerCount, localPlayers, config => config.Discoverable = true, session => session.Connect());

        /// <summary>Closes any open session, and looks for games on the LAN, or at a room's code or "host:port". <see cref="GameFound"/> and <see cref="SearchFinished"/> follow.</summary>
        public void Search<TInput>(string place = null) where TInput : unmanaged
        {
            BeginCalling<TInput>(0, FollowHost, session => session.Search(place));
            announcer.AwaitGames(int.MaxValue);
        }

        /// <summary>As <see cref="Search"/>, for the public rooms that the server lists. It fetches no more than maxRooms, and those with a free seat come first.</summary>
        public void SearchRooms<TInput>(int maxRooms = 50) where TInput : unmanaged
        {
            if (maxRooms < 1) throw new ArgumentOutOfRangeException(nameof(maxRooms), "ask for at least one room");
            BeginCalling<TInput>(0, FollowHost, session => session.SearchRooms());
            announcer.AwaitGames(maxRooms);
        }

        /// <summary>Joins a game that was found on the LAN, at an address or in the list of rooms.</summary>
        public void JoinGame<TInput>(FramelockListing game, int localPlayers = 1) where TInput : unmanaged
        {
            if (game.Address.Length > 0) BeginCalling<TInput>(localPlayers, FollowHost, session => session.Join(game.Address, localPlayers));
            else if (game.Code.Length > 0) JoinRoom<TInput>(game.Code, localPlayers);
            else throw new ArgumentException("this game has no address and is not listed; join a room by its code, with JoinRoom", nameof(game));
        }

        /// <summary>
        /// Rejoins a match with a ticket from <see cref="TicketIssued"/>; a damaged one throws. Outside a room, give
        /// the UDP port that was used before, since the others' routers may let in no other.
        /// </summary>
        public void Rejoin<TInput>(byte[] ticket, int port = 0) where TInput : unmanaged =>
            BeginCalling<TInput>(0, OnPort(port) + FollowHost, session => session.Rejoin(ticket));

        /// <summary>
        /// Rejoins a match with a ticket through your transport, by the route of any peer that is still in the match.
        /// </summary>
        public void Rejoin<TInput>(ITransport transport, ulong route, byte[] ticket) where TInput : unmanaged =>
            BeginCalling<TInput>(0, config => { External(config); FollowHost(config); }, session =>
            {
                session.StartPump(transport);
                session.RejoinExternal(route, ticket);
            });

        /// <summary>Waits on a UDP port for one other player. We are player 0. Port 0 takes any free one.</summary>
        public void Host<TInput>(int port) where TInput : unmanaged =>
            Open<TInput>(new[] { 0 }, OnPort(port), session => session.AddRemotePlayer(1));

        /// <summary>Connects to a host at "host:port". We are player 1.</summary>
        public void Join<TInput>(string address) where TInput : unmanaged
        {
            if (address == null) throw new ArgumentNullException(nameof(address));
            Open<TInput>(new[] { 1 }, null, session => session.AddRemotePlayer(0, address));
        }

        /// <summary>Plays as player 0 or 1 against the machine at a route of your transport, such as a Steam id.</summary>
        public void Connect<TInput>(int localPlayer, ITransport transport, ulong route) where TInput : unmanaged =>
            Open<TInput>(new[] { localPlayer }, External, session =>
            {
                session.AddExternalPlayer(1 - localPlayer, route);
                session.StartPump(transport);
            });

        /// <summary>Plays with both players on this machine, with the timing of an online match.</summary>
        public void PlayOffline<TInput>() where TInput : unmanaged =>
            Open<TInput>(new[] { 0, 1 }, config =>
            {
                External(config);
                config.Topology = Topology.Mesh;
                config.HubWaitMs = 0;
                config.CheckPrediction = Settings.CheckPrediction;
            }, null);

        /// <summary>Opens a lobby of up to 16 seats, or 32 as a hub, on a UDP port. We hold the first seats, or as a dedicated hub none, and guests are given the rest.</summary>
        public void HostLobby<TInput>(int port, int playerCount, int localPlayers = 1) where TInput : unmanaged =>
            BeginHosting<TInput>(playerCount, localPlayers, OnPort(port), session => session.Connect());

        /// <summary>Opens a lobby on your transport.</summary>
        public void HostLobby<TInput>(ITransport transport, int playerCount, int localPlayers = 1) where TInput : unmanaged =>
            BeginHosting<TInput>(playerCount, localPlayers, External, session =>
            {
                session.StartPump(transport);
                session.Connect();
            });

        /// <summary>
        /// Joins the lobby with the given player count at "host:port". <see cref="LocalPlayer"/> says which become
        /// ours.
        /// </summary>
        public void JoinLobby<TInput>(string address, int playerCount, int localPlayers = 1) where TInput : unmanaged =>
            BeginCalling<TInput>(localPlayers, Seats(playerCount), session => session.Join(address, localPlayers));

        /// <summary>Joins the lobby at a route of your transport.</summary>
        public void JoinLobby<TInput>(ITransport transport, ulong route, int playerCount, int localPlayers = 1) where TInput : unmanaged =>
            BeginCalling<TInput>(localPlayers, Seats(playerCount) + External, session =>
            {
                session.StartPump(transport);
                session.JoinExternal(route, localPlayers);
            });

        /// <summary>
        /// Watches the match with the given player count that the peer at "host:port" is in, from frame 0 or from a
        /// snapshot.
        /// </summary>
        public void Spectate<TInput>(string address, int playerCount) where TInput : unmanaged =>
            BeginCalling<TInput>(0, Seats(playerCount), session => session.Spectate(address));

        /// <summary>Watches through the peer at a route of your transport.</summary>
        public void Spectate<TInput>(ITransport transport, ulong route, int playerCount) where TInput : unmanaged =>
            BeginCalling<TInput>(0, Seats(playerCount) + External, session =>
            {
                session.StartPump(transport);
                session.SpectateExternal(route);
            });

        /// <summary>Plays a recording through the same events as a match. <see cref="Ended"/> follows its last frame.</summary>
        public void PlayReplay<TInput>(string path) where TInput : unmanaged =>
            BeginReplay<TInput>(config => Session.OpenReplay(path, config));

        /// <summary>
        /// Plays a recording from the bytes of a file, such as a TextAsset's or those of
        /// <see cref="Session.GetRecording"/>.
        /// </summary>
        public void PlayReplay<TInput>(byte[] replay) where TInput : unmanaged =>
            BeginReplay<TInput>(config => Session.OpenReplayMemory(replay, config));

        /// <summary>Opens a session with any seating, instead of the last. Either action may be null.</summary>
        public void Open<TInput>(int[] localPlayers, Action<FramelockConfig> configure, Action<Session> seatOthers) where TInput : unmanaged =>
            BeginLive<TInput>(configure, session =>
            {
                foreach (int player in localPlayers) session.AddLocalPlayer(player);
                GiveData(session, localPlayers.Length, hosts: session.LocalPlayer() == 0);
                seatOthers?.Invoke(session);
                session.Connect();
            });

        private static Action<FramelockConfig> OnPort(int port) => config => config.BindAddress = $":{port}";

        private static Action<FramelockConfig> Seats(int playerCount) => config => config.PlayerCount = (uint)playerCount;

        private static void FollowHost(FramelockConfig config) => config.FollowHost = true;

        // One runner may serve a game's rooms and its offline mode, and these two settings need a socket.
        private static void External(FramelockConfig config)
        {
            config.Transport = TransportKind.External;
            config.ServerAddress = null;
            config.Discoverable = false;
        }

        private void GiveData(Session session, int localPlayers, bool hosts)
        {
            if (hosts && MatchData != null) session.SetMatchData(MatchData);
            if (hosts && session.LocalPort != 0 && !string.IsNullOrEmpty(Settings.Description)) session.SetDescription(Settings.Description);
            for (int index = 0; index < Math.Min(localPlayers, LocalPlayerData.Length); index++)
            {
                if (LocalPlayerData[index] != null) session.SetLocalPlayerData(index, LocalPlayerData[index]);
            }
        }

        private void BeginHosting<TInput>(int playerCount, int localPlayers, Action<FramelockConfig> configure, Action<Session> start) where TInput : unmanaged =>
            BeginLive<TInput>(Seats(playerCount) + configure, session =>
            {
                for (int player = 0; player < localPlayers; player++) session.AddLocalPlayer(player);
                for (int player = localPlayers; player < playerCount; player++) session.AddOpenSeat(player);
                GiveData(session, localPlayers, hosts: true);
                start(session);
            });

        private void BeginCalling<TInput>(int localPlayers, Action<FramelockConfig> configure, Action<Session> call) where TInput : unmanaged =>
            BeginLive<TInput>(configure, session =>
            {
                GiveData(session, localPlayers, hosts: false);
                call(session);
            });

        private void BeginLive<TInput>(Action<FramelockConfig> configure, Action<Session> start) where TInput : unmanaged
        {
            Close();
            FramelockConfig config = Configure<TInput>(configure);
            Adopt(new Session(config), config, null);
            try
            {
                multicastLock = MulticastLock.AcquireFor(config);
                start(Session);
            }
            catch
            {
                Close();
                throw;
            }
        }

        private void BeginReplay<TInput>(Func<FramelockConfig, Session> create) where TInput : unmanaged
        {
            Close();
            FramelockConfig config = Configure<TInput>(null);
            config.Clock = ClockKind.Manual;
            config.Pacing = Pacing.Tick;
            // A mesh's config would refuse a replay of more than 16 seats.
            config.Topology = Topology.Hub;
            Session replay = create(config);
            Adopt(replay, config, new ReplayClock(replay));
        }

        private FramelockConfig Configure<TInput>(Action<FramelockConfig> configure) where TInput : unmanaged
        {
            WebSupport.ThrowIfPluginIsMissing();
            var config = FramelockConfig.For<TInput>();
            Settings.ApplyTo(config);
            configure?.Invoke(config);
            Configuring?.Invoke(config);
            return config;
        }

        private void Adopt(Session session, FramelockConfig config, ReplayClock replayClock)
        {
            Session = session;
            announcer = new Announcer(this, session);
            ticker = new Ticker(this, session, config, replayClock);
            open.Add(this);
            // Otherwise the other players stall whenever this window loses the focus.
            Application.runInBackground = true;
        }
    }
}
