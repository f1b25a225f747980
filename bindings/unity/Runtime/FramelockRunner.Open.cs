using System;

namespace Framelock
{
    public sealed partial class FramelockRunner
    {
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
            Open<TInput>(new[] { localPlayer }, External, session =>
            {
                session.AddExternalPlayer(1 - localPlayer, route);
                session.StartPump(transport);
            });

        /// <summary>Plays with both players on this machine, with the timing of an online match.</summary>
        public void PlayOffline<TInput>() where TInput : unmanaged =>
            Open<TInput>(new[] { 0, 1 }, External, null);

        /// <summary>Opens a lobby of up to 16 seats on a UDP port. We hold the first seats, and guests are given the rest.</summary>
        public void HostLobby<TInput>(int port, int playerCount, int localPlayers = 1) where TInput : unmanaged =>
            OpenLobby<TInput>(playerCount, localPlayers, config => config.BindAddress = $":{port}", null);

        /// <summary>Opens a lobby on your transport.</summary>
        public void HostLobby<TInput>(ITransport transport, int playerCount, int localPlayers = 1) where TInput : unmanaged =>
            OpenLobby<TInput>(playerCount, localPlayers, External, session => session.StartPump(transport));

        /// <summary>Joins the lobby of so many seats at "host:port". <see cref="LocalPlayer"/> says which become ours.</summary>
        public void JoinLobby<TInput>(string address, int playerCount, int localPlayers = 1) where TInput : unmanaged =>
            BeginWithSeats<TInput>(playerCount, null, session => session.Join(address, localPlayers));

        /// <summary>Joins the lobby at a route of your transport.</summary>
        public void JoinLobby<TInput>(ITransport transport, ulong route, int playerCount, int localPlayers = 1) where TInput : unmanaged =>
            BeginWithSeats<TInput>(playerCount, External, session =>
            {
                session.StartPump(transport);
                session.JoinExternal(route, localPlayers);
            });

        /// <summary>Watches the match of so many seats that the peer at "host:port" is in, from frame 0.</summary>
        public void Spectate<TInput>(string address, int playerCount) where TInput : unmanaged =>
            BeginWithSeats<TInput>(playerCount, null, session => session.Spectate(address));

        /// <summary>Watches through the peer at a route of your transport.</summary>
        public void Spectate<TInput>(ITransport transport, ulong route, int playerCount) where TInput : unmanaged =>
            BeginWithSeats<TInput>(playerCount, External, session =>
            {
                session.StartPump(transport);
                session.SpectateExternal(route);
            });

        /// <summary>Opens a session with any seating, in place of the last. Either action may be null.</summary>
        public void Open<TInput>(int[] localPlayers, Action<FramelockConfig> configure, Action<Session> seatOthers) where TInput : unmanaged =>
            Begin<TInput>(configure, config => new Session(config), session =>
            {
                foreach (int player in localPlayers) session.AddLocalPlayer(player);
                seatOthers?.Invoke(session);
                session.Connect();
            });

        private static void External(FramelockConfig config) => config.Transport = TransportKind.External;

        private void OpenLobby<TInput>(int playerCount, int localPlayers, Action<FramelockConfig> configure, Action<Session> prepare) where TInput : unmanaged =>
            BeginWithSeats<TInput>(playerCount, configure, session =>
            {
                for (int player = 0; player < localPlayers; player++) session.AddLocalPlayer(player);
                for (int player = localPlayers; player < playerCount; player++) session.AddOpenSeat(player);
                prepare?.Invoke(session);
                session.Connect();
            });

        private void BeginWithSeats<TInput>(int playerCount, Action<FramelockConfig> configure, Action<Session> start) where TInput : unmanaged =>
            Begin<TInput>(configure + (config => config.PlayerCount = (uint)playerCount), config => new Session(config), start);
    }
}
